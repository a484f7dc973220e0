// What the kinds build plans with. Private to this folder. Adding to an array may move its items.
#pragma once

#include "trialgen/plan.h"

enum { MARKER_START = 0xff, MARKER_END = 0xfe };

typedef enum {
    MARK_ADDRESS = 'a', // of a replica
    MARK_PORT = 'p',    // of a replica
    MARK_METRICS_PORT = 'm',
    MARK_FILES = 'f',
    MARK_STEP = 's', // its folder
    MARK_AGENT = 'g',
    MARK_OBJECTIVE = 'o',
} MarkerType;

typedef struct {
    char text[24];
} Marker;

Marker plan_marker(MarkerType type, size_t position);

Plan *plan_new(void);
// `job` is the job's name, or NULL if it has none.
PlanReplica *plan_add_replica(Plan *plan, const char *job, const char *group, int index);
// The position of a group's first replica, or -1.
int plan_find_group(const Plan *plan, const char *group);
size_t plan_group_size(const Plan *plan, const char *group);
// Returns the path that the file will have.
char *plan_add_file(Plan *plan, const char *name, const char *content);

// `words` is NULL-terminated.
void process_add_words(PlanProcess *process, const char *const *words);
// These two take a JSON array and a JSON object of text, which may be NULL.
void process_add_list(PlanProcess *process, const json_t *words);
void process_set_all(PlanProcess *process, const json_t *variables);
PRINTF_LIKE(3) void process_set(PlanProcess *process, const char *name, const char *format, ...);
// Sets the variable in each of the replica's containers.
PRINTF_LIKE(3) void replica_set(PlanReplica *replica, const char *name, const char *format, ...);
void variable_free(PlanVariable *variable);

typedef ARRAY(PlanProcess *) PlanProcesses;
// Those of the steps and of the replicas. The caller frees the array.
PlanProcesses plan_processes(Plan *plan);

// Replaces the mentions of an absolute path, and of what lies under it, in argv, variables and working folders. Text
// that starts with `settled`, which may be NULL, is left alone. Returns whether there was any.
bool plan_move_path(Plan *plan, const char *from, const char *to, const char *settled);
