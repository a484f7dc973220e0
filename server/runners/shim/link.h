// Events, and the link that carries them between the leader of a spread job and its members. The link is the stdin
// and stdout of srun, which copies what the leader writes to every member and merges what the members write.
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

typedef enum {
    EVENT_BOUND,   // `replica` is at the address `text`, with the port `first` and the metrics port `second`
    EVENT_START,   // the steps are done
    EVENT_EXIT,    // `replica` has ended with the exit code `first`, for the reason `text`
    EVENT_END,     // the attempt ends with the RecordOutcome `first` and `second` ms of grace, for the reason `text`
    EVENT_COMMAND, // the agent's request `first` asks `replica` to run `text`
    EVENT_ANSWER,  // the agent's request `first` has ended with the exit code `second` and the message `text`
    EVENT_BLOCKED, // a process could not start, with the exit code `first` or -1, for the reason `text`
} EventKind;

typedef struct {
    EventKind kind;
    int replica, first, second;
    char *text;
} Event;

typedef ARRAY(Event) Events;

typedef struct {
    int input, output; // -1 if there is no link, or no longer
    int member;        // our replica, or -1 for the leader
    Buffer received, unsent;
    Buffer *pieces; // the leader's: by member, the part of an event that has arrived
    size_t members;
} Link;

// The leader never waits for the link: it keeps what does not fit, for link_flush.
void link_send(Link *link, const Event *event);
void link_flush(Link *link);
// Reads once, and sets `input` to -1 at the end.
void link_read(Link *link);
// Adds the events that have arrived whole. The caller frees their texts.
void link_take(Link *link, Events *events);
