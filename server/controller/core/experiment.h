// An experiment in memory.
#pragma once

#include "server/controller/core/calls.h"
#include "server/spec/spec.h"
#include "server/values/front.h"
#include "store/experiments.h"

// How soon its next trial may start; see trials/pacing.h.
typedef struct {
    int64_t instant_failures, blocked_starts; // in a row
    Micros resume_time;                       // by clock_steady
} Pacing;

// The least and the greatest among its finished trials; 0 before the first. See trials/measurements.h.
typedef struct {
    double least_rate, greatest_rate, least_count, greatest_count;
} ReportRates;

// When it last got anything done, by clock_steady; see experiments/stalls.h.
typedef struct {
    Micros last_work, running_since; // 0 if unknown, and while no trial runs
    int64_t results;
} Activity;

// A report that waits for its verdict; see trials/verdicts.h.
typedef struct {
    Call *call;
    int64_t trial, attempt, sequence;
    int64_t version; // the state's, once it had the report
    Micros deadline; // by clock_steady
} WaitingReport;

typedef struct {
    State *state;
    ExperimentRow row;
    ProgressRow progress;
    ExperimentSpec *spec;
    char *folder;    // absolute
    Map trials;      // the active ones by id, oldest first
    size_t attempts; // of those, how many are under way
    Front front;
    struct Searcher *searcher;
    Map changed_curves;  // the active trials whose curves the search has yet to read, by id
    Calls asks, imports; // waiting for the sampler
    ARRAY(WaitingReport) reports;
    Calls invalidations; // see experiments/invalidation.h
    size_t invalidations_begun;
    int64_t reviewed_results, marked; // how far the review has come; the trials whose validity it has changed
    struct Rereading *rereading;
    struct Resummary *resummary;
    bool doubts_exhaustion;       // the search has yet to say whether a point is left
    int64_t nothing_to_repeat_at; // 1 more than the count of results at which `confirm` found no point; or 0
    double confirms_within;       // the cost.max whose rest is left to `confirm`; or 0
    Pacing pacing;
    Activity activity;
    Map deliveries; // by hook; see experiments/deliveries.h
    ReportRates report_rates;
    json_t *units; // {metric: {unit, trial}} as first seen, or NULL; see trials/misreads.h
    LoopTimer *wakeup;
    Micros wakeup_time;
    Micros cost_time;    // when `progress.cost` was last brought up to date, by clock_steady
    int64_t last_served; // when the scheduler last started one of its trials
    bool changed;        // `progress` is to be saved
    bool prune_due;      // some trials' files may be due for removal
    enum { REMOVAL_NOT_BEGUN, REMOVAL_OF_FILES, REMOVAL_OF_ROWS, REMOVAL_DONE } removal;
} Experiment;

// Has it reconciled in this turn.
void experiment_touch(Experiment *experiment);
// Has it reconciled in a later turn, after `delay` or sooner.
void experiment_wake_in(Experiment *experiment, Micros delay);
// Touches it, and has its progress saved under a new resourceVersion.
void experiment_changed(Experiment *experiment);

// The Experiment as the API shows it, with this turn's changes, but without lists of trials.
json_t *experiment_show(Experiment *experiment);
// A service inside `run` leaves the folder's other experiments to one that has their configuration.
bool experiment_is_in_scope(const Experiment *experiment);
// Whether trials may be made and started.
bool experiment_is_open(const Experiment *experiment);
// How many more trials maxTrialCount allows, beside the finished ones and `under_way` others. Negative once lowered.
int64_t experiment_budget_left(const Experiment *experiment, int64_t under_way);
// By the limits of `spec`, which may be an edited one.
bool experiment_meets_goal(const Experiment *experiment, const ExperimentSpec *spec);
bool experiment_is_out_of_patience(const Experiment *experiment, const ExperimentSpec *spec);
// `parameters` is a stored point, and is borrowed. `like` gives the parent and labels, and may be NULL.
// Returns the waiting point's id.
int64_t experiment_queue_point(Experiment *experiment, json_t *parameters, const TrialRow *like, int64_t lost_leases);
// Adds to status.warnings and to the log, once for each topic.
PRINTF_LIKE(3) void experiment_warn(Experiment *experiment, const char *topic, const char *format, ...);
// The template's text, for the caller to free, if it is kept in a ConfigMap; otherwise *text stays NULL. Fails as
// unavailable, with what is missing as the message.
bool experiment_read_template(const Experiment *experiment, const ExperimentSpec *spec, char **text, Error *error);
// Whether that succeeds for its present spec.
bool experiment_can_read_template(const Experiment *experiment, Error *error);
