#include "server/collectors/watcher.h"

#include <errno.h>
#include <libgen.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

// After each round of events, so that a trial that writes without pause does not wake the thread for every write.
#define REST (10 * MILLISECOND)
enum { EVENT_BYTES = 64 << 10 };

struct Watcher {
    Loop *loop;
    int inotify;
    Map watches; // the kernel's number → Map of its subscribers
    LoopTimer *rest;
};

static void notify(const Map *subscribers) {
    map_each (entry, subscribers) {
        Subscriber *subscriber = entry->value;
        subscriber->changed(subscriber->argument);
    }
}

static void forget(Watcher *watcher, int number) {
    AUTO_FREE Map *subscribers = map_remove(&watcher->watches, ID_KEY(number));
    map_each (entry, subscribers)
        map_remove(&((Subscriber *)entry->value)->watches, ID_KEY(number));
    map_free(subscribers);
}

static void listen_again(void *argument);

static void read_events(void *argument, int inotify, uint32_t ready) {
    Watcher *watcher = argument;
    _Alignas(struct inotify_event) char bytes[EVENT_BYTES];
    ssize_t length = read(inotify, bytes, sizeof bytes);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        at += sizeof *event + event->len;
        const Map *subscribers = map_get(&watcher->watches, ID_KEY(event->wd));
        if (subscribers)
            notify(subscribers);
        if (subscribers && event->mask & IN_IGNORED)
            forget(watcher, event->wd);
        if (event->mask & IN_Q_OVERFLOW)
            map_each (entry, &watcher->watches)
                notify(entry->value);
    }
    if (length < EVENT_BYTES / 2) {
        loop_unwatch(watcher->loop, inotify);
        loop_set_timer(watcher->loop, &watcher->rest, REST, listen_again, watcher);
    }
}

static void listen_again(void *argument) {
    Watcher *watcher = argument;
    if (!loop_watch(watcher->loop, watcher->inotify, EPOLLIN, read_events, watcher, &(Error){0}))
        loop_set_timer(watcher->loop, &watcher->rest, SECOND, listen_again, watcher);
}

Watcher *watcher_new(Loop *loop) {
    Watcher *watcher = NEW(Watcher);
    *watcher = (Watcher){.loop = loop, .inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    if (watcher->inotify >= 0)
        listen_again(watcher);
    return watcher;
}

void watcher_free(Watcher *watcher) {
    loop_cancel_timer(watcher->loop, &watcher->rest);
    if (watcher->inotify >= 0) {
        loop_unwatch(watcher->loop, watcher->inotify);
        close(watcher->inotify);
    }
    map_free(&watcher->watches);
    free(watcher);
}

static bool subscribe(Watcher *watcher, Subscriber *subscriber, const char *path) {
    int number = inotify_add_watch(watcher->inotify, path,
                                   IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF);
    if (number < 0)
        return false;
    Map *subscribers = map_get(&watcher->watches, ID_KEY(number));
    if (!subscribers)
        map_put(&watcher->watches, ID_KEY(number), subscribers = NEW(Map));
    map_put(subscribers, ID_KEY((intptr_t)subscriber), subscriber);
    map_put(&subscriber->watches, ID_KEY(number), subscribers);
    return true;
}

bool watcher_add(Watcher *watcher, Subscriber *subscriber, const char *path) {
    if (subscribe(watcher, subscriber, path))
        return true;
    if (errno != ENOENT)
        return false;
    AUTO_FREE char *copy = text_copy(path);
    const char *parent = dirname(copy);
    // It may have appeared before its parent was watched.
    return !text_equal(parent, path) && watcher_add(watcher, subscriber, parent) &&
           (subscribe(watcher, subscriber, path) || errno == ENOENT);
}

void watcher_leave(Watcher *watcher, Subscriber *subscriber) {
    map_each (entry, &subscriber->watches) {
        int64_t number;
        memcpy(&number, entry->key, sizeof number);
        Map *subscribers = entry->value;
        map_remove(subscribers, ID_KEY((intptr_t)subscriber));
        if (!subscribers->count) {
            inotify_rm_watch(watcher->inotify, number);
            forget(watcher, number);
        }
    }
    map_free(&subscriber->watches);
}
