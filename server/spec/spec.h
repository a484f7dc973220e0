// An admitted Experiment, in the form that the rest of the service works with. Immutable, so threads share it.
#pragma once

#include "algorithms/search.h"
#include "base/json.h"
#include "server/runners/runner.h"

typedef enum { STRATEGY_MIN, STRATEGY_MAX, STRATEGY_LATEST, STRATEGY_AT_BEST } Strategy;
typedef enum { RESUME_NEVER, RESUME_LONG_RUNNING, RESUME_FROM_VOLUME } ResumePolicy;

typedef struct {
    size_t metric;
    bool maximize;
} Objective;

typedef struct {
    size_t metric;
    double min, max; // infinite where there is no bound
} Constraint;

typedef struct {
    _Atomic int references;
    json_t *manifest; // apiVersion, kind, metadata and spec; the strings below point into it
    const char *namespace, *name;
    const RunnerType *runner;

    Space space;
    json_t *defaults; // {name: text} of the parameters that have one
    SearchProblem problem;
    json_t *operations; // for enas, every variant of every operation, by id; otherwise NULL

    // Every declared metric once, NULL-terminated: the objective, then additional metrics, objectives and constraints,
    // and those that give the step and the cost.
    const char **metric_names;
    json_t *metrics; // {name: its position in metric_names}
    Strategy *strategies;
    // The same, but atBest for a metric that ranks nothing and whose strategy the user did not choose.
    Strategy *shown_strategies;
    size_t metric_count;
    size_t step_metric;      // the position of objective.stepMetricName; 0, which is the objective's, if there is none
    int cost_metric;         // the position of cost.metricName, or -1; the rest of `cost` is in `problem`
    Objective *objectives;   // problem.objective_count of them, the main one first
    Constraint *constraints; // problem.constraint_count of them
    double goal;             // NaN if there is none

    int64_t parallel_trials;
    int64_t max_trials, max_failed_trials, deadline_seconds, lease_seconds; // -1 if not set
    int64_t patience, confirm_trials;                                       // 0 if not set
    ResumePolicy resume_policy;
    bool suspend, retain;
} ExperimentSpec;

// Keeps a reference to `manifest`, which must not change afterwards. It was admitted by this or an earlier release,
// so no rule is checked again. `seed` serves where there is no random_state.
ExperimentSpec *spec_load(json_t *manifest, uint64_t seed, Error *error);
// Whether it has one objective, and trials that can be run again on their own.
bool spec_can_confirm(const ExperimentSpec *spec);
ExperimentSpec *spec_retain(ExperimentSpec *spec);
void spec_release(ExperimentSpec *spec);

// `AUTO_SPEC ExperimentSpec *spec = ...;` releases it, unless it is NULL, at the end of the scope.
void spec_release_indirect(ExperimentSpec **spec);
#define AUTO_SPEC __attribute__((cleanup(spec_release_indirect)))
