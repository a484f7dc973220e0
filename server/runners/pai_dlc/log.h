// Copies a pod's log into logs/NAME.log, each line once, also across restarts of the service. For the runner's loop.
//
// GetPodLogs has no pages. It gives the lines of a time window, whose end is left out, up to a limit. So the copy reads
// an open window again and again, and appends what is new. A window that fills is narrowed, and one is closed for good
// only when it is older than the time that lines take to become readable.
#pragma once

#include "server/runners/pai_dlc/api.h"

typedef struct DlcLog DlcLog;

typedef struct {
    DlcApi *api;
    const char *attempt_folder, *name, *job;
    Micros start; // no line is older
    Micros delay; // until a line is readable
    // After each pull, in a later turn of the loop. `failure` is NULL if all went well.
    void (*pulled)(void *argument, const DlcReply *failure);
    void *argument;
} DlcLogSource;

// Copies the texts.
DlcLog *dlc_log_new(const DlcLogSource *source);
// Cancels a pull. Takes NULL.
void dlc_log_free(DlcLog *log);

// Reads what there is of `pod`, an entry of GetJob's Pods, after the rest of any pod that it replaced. `now` is by the
// cloud's clock. With `last`, no line is still on its way.
void dlc_log_pull(DlcLog *log, const json_t *pod, Micros now, bool last);

// On the steady clock: when the file last grew, or 0.
Micros dlc_log_grown(const DlcLog *log);
// Whether the cloud gave only a part of some second's lines.
bool dlc_log_has_gap(const DlcLog *log);
