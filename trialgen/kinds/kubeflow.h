// What the kinds of Kubeflow's training operator share, and what PAI-DLC borrows from them.
#pragma once

#include "trialgen/building.h"
#include "trialgen/fields.h"
#include "trialgen/kinds/kinds.h"

#define KUBEFLOW_GROUP "kubeflow.org/"

// For the end of a kind's table of fields. Early versions of the operators had runPolicy's fields beside it.
#define POLICY_FIELDS                                                                                                  \
    {"backoffLimit", HOLDS_INTEGER}, {"activeDeadlineSeconds", HOLDS_INTEGER, .least = 1},                             \
        {"cleanPodPolicy", HOLDS_TEXT, .choices = CHOICES("None", "Running", "All")},                                  \
        {"ttlSecondsAfterFinished", HOLDS_INTEGER, .unused = CLUSTER_ONLY}, {                                          \
        "schedulingPolicy", HOLDS_MAP, .unused = CLUSTER_ONLY                                                          \
    }
#define OPERATOR_FIELDS                                                                                                \
    {"runPolicy", HOLDS_MAP}, POLICY_FIELDS, {                                                                         \
        0                                                                                                              \
    }

#define EXAMPLE_REPLICA(role, container)                                                                               \
    "'" role "': {'template': {'spec': {'containers': [{'name': '" container "', 'image': 'debian', "                  \
    "'command': ['sh', '-c', 'COMMAND']}]}}}"

// Replicas that work on a result get a moment to finish after another has decided success.
enum { PEER_LINGER_SECONDS = 5 };

typedef struct {
    const JobField *fields;     // of `spec`; the first holds the replica specs
    const char *const *roles;   // in the order that replicas take in the plan
    const char *const *single;  // roles that have at most one replica
    const char *const *masters; // the first replica of the first of these that is present has job-role=master
    const char *idle_role;      // whose containers need no command, or NULL
    PlanRestart default_restart;
    bool restarts_by_limit; // backoffLimit alone asks for retries, whatever the restart policies
} Framework;

// Checks the job and adds its replicas, whose groups are their roles in lowercase. False if there is an error.
bool operator_lower(const Framework *framework, Plan *plan, const json_t *job, Faults *faults);
// A field of runPolicy, or else of the spec; NULL if neither has it.
const json_t *operator_policy(const json_t *job, const char *name);
// The spec of a role, whatever its case, if that has replicas; otherwise NULL.
const json_t *operator_role(const Framework *framework, const json_t *job, const char *role);

char *group_of_role(const char *role);
json_t *labels_of_master(const json_t *job);
json_t *labels_of_replica(const char *group, int index);

// The replica that comes first is the master, with rank 0. Sets MASTER_ADDR, MASTER_PORT, WORLD_SIZE and RANK.
void environment_of_ranks(Plan *plan, int64_t processes_per_replica);
void environment_of_xgboost(Plan *plan);
void environment_of_tensorflow(Plan *plan);
// The replica that comes first, a chief or else a worker, decides success; with `all_workers`, so does every worker.
void success_of_tensorflow(Plan *plan, bool all_workers);

// Each group's replicas as a JSON object's members, "GROUP":[...], with `add_replica` writing each. Gives them ports.
char *cluster_members(Plan *plan, void (*add_replica)(Buffer *out, const char *address, const char *port));
void replica_linger(PlanReplica *replica);
