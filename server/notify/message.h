// The body of a notification. Pure functions.
#pragma once

#include "base/clock.h"
#include "server/notify/hook.h"

typedef struct {
    NotifyEvent event;
    const char *id;
    Micros time;
    const char *service_url;
    const char *namespace, *experiment;
    const char *trial;     // the one that it is about, or NULL
    const char *detail;    // why; may be NULL
    const char *objective; // the metric's name
    const json_t *status;  // the experiment's
} Notice;

// `text` is for people, and the other members for programs.
json_t *notice_body(const Notice *notice);
// Appends up to `most` bytes of a user's UTF-8 text, on one line, so that a chat shows it and does not act on it.
void notice_add_plain(Buffer *out, const char *text, size_t most);
