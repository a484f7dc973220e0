// Sees one attempt through, on a thread of its own: it fetches the trial's files, waits to be placed, has the runner
// run it and the collector follow it, and then uploads its files and tells the service how it ended.
#pragma once

#include <pthread.h>

#include "server/cli/worker/reporter.h"

// What all of a worker's attempts use. Set before the first one starts.
typedef struct {
    void *runner;
    Collection *collection;
    int wakeup;               // an eventfd, raised when an attempt's stage has changed
    _Atomic bool giving_back; // every attempt is to stop, so that the service runs it elsewhere
} Workshop;

typedef enum {
    STAGE_WAITING, // for GPUs, or for what only one trial at a time can use
    STAGE_PLACED,  // the worker's thread moves it here
    STAGE_ENDED,   // its processes are gone
    STAGE_DONE,    // its thread has nothing more to do
} Stage;

typedef struct {
    Workshop *workshop;
    Assignment *assignment;
    Link link;
    pthread_t thread;
    int wakeup;
    _Atomic Stage stage;
    const char *_Atomic waiting_for; // a constant
    json_t *grant;                   // of GPUs, or NULL; set before it is placed
    bool blocked;                    // once done: it could not start, for a cause that is not its point's

    // From the runner's and the collector's threads.
    MetricBatch *_Atomic batch;
    json_t *_Atomic end; // the runner's last report, as the `ended` of a tell
    _Atomic Micros end_time;
    char *_Atomic delay; // what the runner waits for; empty once it no longer does
} Supervisor;

// Takes the assignment and the link, and starts the thread.
void supervisor_start(Supervisor *supervisor, Workshop *workshop, Assignment *assignment, Link link);
// After the thread has been joined, and once nothing more can be delivered. Leaves the link.
void supervisor_clear(Supervisor *supervisor);

// From any thread; none blocks.
void supervisor_wake(Supervisor *supervisor);
void supervisor_take_report(Supervisor *supervisor, const RunReport *report);
void supervisor_take_batch(Supervisor *supervisor, MetricBatch *batch);
