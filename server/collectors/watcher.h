// Tells subscribers when files change, with one inotify instance for all. For a loop's callbacks.
#pragma once

#include "base/loop.h"
#include "base/map.h"

typedef struct Watcher Watcher;

// Must stay where it is until watcher_leave.
typedef struct {
    Task *changed; // must not call the watcher
    void *argument;
    Map watches;
} Subscriber;

Watcher *watcher_new(Loop *loop);
// All subscribers must have left.
void watcher_free(Watcher *watcher);

// Watches a file, or a folder's entries. While it is missing, that is the nearest folder above it, so call this
// again before each read. False if the kernel gives no more watches: the caller must poll.
bool watcher_add(Watcher *watcher, Subscriber *subscriber, const char *path);
void watcher_leave(Watcher *watcher, Subscriber *subscriber);
