// Copies the log of one run of one container into an attempt's folder. For a loop's callbacks.
#pragma once

#include "server/runners/kubernetes/api.h"

// Shared by all copies. Beyond `most_streams` followed logs, the others are fetched now and then.
typedef struct {
    Loop *loop;
    Api *api;
    size_t streams, most_streams;
} LogCopier;

typedef enum {
    LOG_RUNNING,  // keep up with it
    LOG_PAUSED,   // the container may be starting again, and a request could get the wrong run's log
    LOG_ENDED,    // fetch the rest
    LOG_PREVIOUS, // fetch the rest; the container has been started once more
    LOG_GONE,     // nothing more can be fetched
} LogState;

typedef struct {
    const char *namespace, *pod, *container;
    const char *attempt_folder, *name; // the file is logs/NAME.log
    Task *on_complete;
    void *argument;
} LogSource;

typedef struct LogCopy LogCopy;

// It starts as LOG_PAUSED.
LogCopy *log_copy_new(LogCopier *copier, const LogSource *source);
void log_copy_free(LogCopy *copy);
void log_copy_set_state(LogCopy *copy, LogState state);
// True once it has all that it will ever get. If that is not the whole log, the file ends with the reason.
bool log_copy_is_complete(const LogCopy *copy);
// Whether lines may be missing, because the node rotated the log between two requests.
bool log_copy_has_gap(const LogCopy *copy);
