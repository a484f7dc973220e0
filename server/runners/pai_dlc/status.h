// What a reply of GetJob says. Pure functions; results are borrowed from it unless they are `char *`.
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef enum { DLC_PREPARING, DLC_RUNNING, DLC_SUCCEEDED, DLC_FAILED } DlcPhase;

// A stopped job has failed, and a state that we do not know is taken to pass.
DlcPhase dlc_phase(const json_t *job);
// Whether the cloud took one of its nodes back.
bool dlc_was_reclaimed(const json_t *job);
// Such as "PAI-DLC job dlc123 is Queuing: WHY".
char *dlc_describe(const json_t *job);
// A field such as GmtRunningTime, or 0.
Micros dlc_time(const json_t *job, const char *field);

// The entry of Pods that metrics come from: the Master or Chief, else the first Worker. NULL until there is one.
const json_t *dlc_primary_pod(const json_t *job);
// Whether an entry of Pods has come far enough to have a log.
bool dlc_pod_has_log(const json_t *pod);
// A safe file name such as worker-1.
char *dlc_pod_log_name(const json_t *job, const json_t *pod);
