// What a plan needs to run in its containers' images. Private to this folder.
#pragma once

#include "trialgen/fields.h"

// For a pod's `volumes` and `volumeMounts`, which a plan that runs in no containers leaves out.
void images_check_volumes(const Lowering *lowering, const json_t *pod_spec, const char *place);
// Gives the process the container's image, pull policy and mounts. `pod_spec` may be NULL.
void images_lower_container(const Lowering *lowering, const PlanReplica *replica, PlanProcess *process,
                            const json_t *pod_spec, const json_t *container, const char *place);
// Whether each process of each replica names one.
bool images_are_named(const Plan *plan);
void process_add_mount(PlanProcess *process, const char *source, const char *target, MountKind kind, bool read_only);
