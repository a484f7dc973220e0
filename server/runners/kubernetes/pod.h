// What a pod's status says. Pure functions; results are borrowed from the pod unless they are `char *`.
#pragma once

#include "base/clock.h"
#include "base/json.h"

// The paths of its containers' statuses, NULL-terminated.
extern const char *const pod_status_lists[];

// Without what we never look at, since thousands may be kept.
json_t *pod_slim(const json_t *pod);

const char *pod_uid(const json_t *pod);
const char *pod_name(const json_t *pod);
bool pod_has_labels(const json_t *pod, const json_t *labels);
// Its place among the replicas of its type, or NULL if its kind gives none.
const char *pod_index(const json_t *pod);
bool pod_has_started(const json_t *pod);
bool pod_has_ended(const json_t *pod);

// The status of the container of that name, or else of the first in the spec; NULL before there is one.
const json_t *pod_container(const json_t *pod, const char *name);
// The `terminated` state of a container's run number `run`, from 0, if the status still shows it.
const json_t *container_termination(const json_t *status, int64_t run);

// When that run began and ended. Each is 0 if the status does not show it.
void container_times(const json_t *status, int64_t run, Micros *start, Micros *end);

// What keeps it from running and will not pass by itself, such as an image that cannot be pulled; or NULL.
char *pod_obstacle(const json_t *pod);
// Why the cluster is ending it, or its node has refused it, through no fault of its own; or NULL.
char *pod_disruption(const json_t *pod);
bool pod_was_refused(const json_t *pod);
// Whether it was evicted because its node ran short of memory, disk or processes, which it may have caused itself.
bool pod_was_evicted_for_shortage(const json_t *pod);
// Whether its deletion was asked for before that container had ended.
bool pod_was_deleted_while_running(const json_t *pod, const char *container);
// How the pod or the first of its containers failed, or NULL. Sets *exit_code if there is one.
char *pod_failure(const json_t *pod, int *exit_code);
// For a `terminated` state.
char *container_failure(const json_t *pod, const json_t *status, const json_t *termination);
