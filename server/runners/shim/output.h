// Copies the output of a job's processes to their logs.
//
// A process writes to a pipe and not to its log, because `>/dev/stdout` opens the file anew and would empty it.
// Nothing here waits for a pipe to be closed, so a process that cannot be killed does not hold up the attempt.
#pragma once

#include <poll.h>

#include "server/runners/shim/job.h"

typedef struct {
    const char *log;
    int pipe, file;   // -1 once closed
    Buffer unwritten; // waits for room on the disk
    int failure;      // the errno that keeps `unwritten` back, or for which a part of it was dropped
    size_t unsynced;  // bytes written since the disk was last asked to take them
} Output;

typedef ARRAY(struct pollfd) Waits;

// All zeros is none. Times are those of clock_steady.
typedef struct {
    ARRAY(Output) list;
    Micros pause_until;
} Outputs;

// Returns the descriptor that the process is to write to, which the caller closes, or -1.
int output_open(Outputs *outputs, const Job *job, const char *log, Error *error);
// Adds one entry to `waits` for each output. Returns the longest time to wait for them.
Micros output_add_waits(const Outputs *outputs, Waits *waits);
// `waits` are those entries, after poll.
void output_copy_ready(Outputs *outputs, const struct pollfd *waits);
// Copies all that has been written so far to that log, or with NULL to any. Returns 0, or an errno if some is missing.
int output_flush(Outputs *outputs, const char *log);
