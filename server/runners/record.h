// The file `record` in an attempt's folder: what became of the attempt, for a service that may not have been there.
//
// A shim locks the file for as long as it lives, and runs the attempt only if it was the one to write the first line,
// so no attempt runs twice. The result is appended later; it fits in the block that the first line took, so a full
// disk cannot lose it, and it counts only when its last line is whole.
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"

typedef enum {
    RECORD_NONE,
    RECORD_SUCCEEDED,
    RECORD_FAILED,
    RECORD_DEADLINE,
    RECORD_STOPPED,
    RECORD_INTERRUPTED, // from outside: the machine is going down, or Slurm ends the job
    RECORD_BLOCKED,     // see RUN_BLOCKED
} RecordOutcome;

typedef struct {
    pid_t shim;   // the one that holds the lock; 0 if none does, -1 if it is in another pid namespace
    bool claimed; // a shim has begun to run the attempt
    RecordOutcome outcome;
    int replica;       // the one that failed, or -1
    int exit_code;     // 128 + N for signal N; -1 if there is none
    Micros start, end; // 0 if unknown
    char message[1024];
    // Of a job that runs in containers:
    bool has_images; // `start` is then when it got them
    char wait[256];  // until then, what it waits for; may be empty
} Record;

#define EMPTY_RECORD ((Record){.replica = -1, .exit_code = -1})

// Returns the locked file, or -1 with errno set: to EEXIST if the attempt belongs to another shim.
int record_claim(const char *attempt_folder);
// For a job that runs in containers: what it waits for, and that it has its images.
void record_note_wait(int file, const char *message);
void record_note_start(int file);
// Durably.
bool record_finish(int file, const Record *record);
// A missing file is an empty record. Not for the process that holds the lock, which would lose it.
bool record_read(const char *attempt_folder, Record *record, Error *error);
