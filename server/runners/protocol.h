// What a runner tells trimpot-shim. The shim answers through the attempt's record (record.h).
//
// `trimpot-shim --attempt FOLDER` reads a launch on stdin, which keeps secrets out of argv and out of our folders. A
// launch is lines (lines.h), written by launch.c and read by shim/job.c. A job can wait in Slurm's queue across an
// upgrade, so keys keep their meaning.
#pragma once

#include <signal.h>

#define SHIM_NAME "trimpot-shim"

// In the attempt's folder, one line: the host, and in a Git repository the commit and 1 if a tracked file has changed.
#define PROVENANCE_FILE "provenance"

// Stops the attempt. If it is sent by sigqueue, its value is the longest grace, in milliseconds.
#define SIGNAL_STOP SIGUSR1
#define SIGNAL_STOP_NAME "USR1"
// Stops it with no grace.
#define SIGNAL_STOP_NOW SIGUSR2
#define SIGNAL_STOP_NOW_NAME "USR2"

// Stands in a launch for what only the shim knows: the opening, a LateValue, a replica's position and the closing.
// UTF-8 forbids the bytes, so no user's text holds them.
#define LATE_OPENING "\xf5\xf6"
#define LATE_CLOSING "\xf6"

typedef enum { LATE_ADDRESS = 'a', LATE_PORT = 'p', LATE_METRICS_PORT = 'm', LATE_AGENT = 'g' } LateValue;
