// A thread that waits on epoll, and runs callbacks for descriptors, timers and tasks posted by other threads.
// State that only those callbacks touch needs no lock. loop_post may be called from any thread; loop_start and
// loop_stop by the owner; all else only from the loop's callbacks.
#pragma once

#include "base/clock.h"
#include "base/error.h"

typedef struct Loop Loop;
typedef struct LoopTimer LoopTimer;
typedef void Task(void *argument);
typedef void LoopReady(void *argument, int descriptor, uint32_t events);

// `after_turn`, if not NULL, runs each time that the loop has done all that was ready.
Loop *loop_start(const char *name, Task *after_turn, void *argument, Error *error);
// Runs the tasks already posted, ends the thread and frees the loop with its timers. Descriptors are not closed.
void loop_stop(Loop *loop);

// Tasks run in the order posted.
void loop_post(Loop *loop, Task *task, void *argument);
// Posts a task and waits until it has run. Not for the loop's own thread.
void loop_call(Loop *loop, Task *task, void *argument);

// `events` are epoll's, level-triggered. Watching a descriptor again replaces its events and callback.
bool loop_watch(Loop *loop, int descriptor, uint32_t events, LoopReady *ready, void *argument, Error *error);
// Call before closing the descriptor. No callback follows.
void loop_unwatch(Loop *loop, int descriptor);

// Runs `task` once after `delay`, in place of the timer that *slot holds, if any. *slot must stay where it is; it
// becomes NULL when the timer fires or is cancelled.
void loop_set_timer(Loop *loop, LoopTimer **slot, Micros delay, Task *task, void *argument);
void loop_cancel_timer(Loop *loop, LoopTimer **slot);
