// Kubernetes pod templates as replicas. Private to this folder.
#pragma once

#include "trialgen/fields.h"

// Checks apiVersion, kind, metadata and that there is a spec, which it returns; NULL if there is none.
const json_t *object_check(const Lowering *lowering, const json_t *job);
// Checks a pod template and gives the replica its processes, labels and resources. Labels that the replica already
// has take precedence. With `may_idle`, a container needs no command.
void pod_lower(const Lowering *lowering, PlanReplica *replica, const json_t *template, const char *place,
               bool may_idle);
// Whether the plan has room for `count` more replicas with that template; an error if not.
bool pod_fits(const Lowering *lowering, const json_t *template, int64_t count, const char *place);
