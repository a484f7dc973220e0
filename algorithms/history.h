// The trials of one search. Samplers and stoppers only read it.
// Adding a trial may move the arrays, so keep numbers, not pointers.
#pragma once

#include "algorithms/cube.h"
#include "algorithms/curve.h"
#include "base/map.h"

typedef struct {
    bool running;
    bool prior;      // from a related problem (warm start): its losses may be shifted or on another scale
    Outcome outcome; // once it is not running
    double *note;    // what its proposal carried; NULL for a trial that was not proposed
    size_t note_count;
    Curve curve;      // of its latest attempt; empty if the search has no use for reports
    double cost;      // of that attempt so far; NaN if it is not known
    double *overhang; // NULL, or as for search_add_outside: its point and position are then only the nearest ones
} TrialRecord;

typedef struct {
    const Cube *cube;
    size_t objective_count, constraint_count;
    ARRAY(TrialRecord) trials;    // by trial number
    ARRAY(TrialNumber) finished;  // in the order of finishing, without the abandoned ones
    ARRAY(TrialNumber) running;   // in no order, but the same one after a restart
    ARRAY(TrialNumber) completed; // of the finished ones, those that ran to their own end and have a curve and losses
    size_t prior_count, stopped_count;
    size_t edited_at; // how many trials there were at the latest edit; 0 if there was none
    double spent;     // the cost of all attempts
    // From the problem.
    bool stops, weighs_cost, ranks_by_latest;
    double max_cost;
    size_t max_trials;
    // Private.
    ARRAY(double) rows;
    ARRAY(size_t) running_places;
    Map tried;
    double *untried;
    Walk walk; // how the look for `untried` ended
} History;

// A trial's row holds its point, its position in the cube, its losses and its violations.
static inline size_t history_row_width(const History *history) {
    return 2 * history->cube->count + history->objective_count + history->constraint_count;
}

static inline const double *history_point(const History *history, TrialNumber trial) {
    return history->rows.items + (size_t)trial * history_row_width(history);
}

static inline const double *history_unit(const History *history, TrialNumber trial) {
    return history_point(history, trial) + history->cube->count;
}

// Each is finite, or +INFINITY for a bad outcome: crashed, abandoned, still running, or any loss NaN or infinite.
static inline const double *history_losses(const History *history, TrialNumber trial) {
    return history_unit(history, trial) + history->cube->count;
}

// Each is met when at most 0, and is +INFINITY if it was not reported. A bad outcome may have them too.
static inline const double *history_violations(const History *history, TrialNumber trial) {
    return history_losses(history, trial) + history->objective_count;
}

static inline const Curve *history_curve(const History *history, TrialNumber trial) {
    return &history->trials.items[trial].curve;
}

// False for a bad outcome.
static inline bool history_has_losses(const History *history, TrialNumber trial) {
    return isfinite(history_losses(history, trial)[0]);
}

// Whether models are to learn from partial curves.
static inline bool history_has_stages(const History *history) {
    return history->stops && history->objective_count == 1;
}

// Whether the search goes by compute, and not by trials alone.
static inline bool history_is_frugal(const History *history) {
    return history->weighs_cost || (history_has_stages(history) && history->stopped_count);
}

// The trials other than prior ones.
static inline size_t history_own_count(const History *history) {
    return history->trials.count - history->prior_count;
}

// The share that is used of the budget of trials, and of that of cost; 0 where there is none.
static inline double history_trials_used(const History *history) {
    return history->max_trials ? fmin((double)history_own_count(history) / (double)history->max_trials, 1) : 0;
}

static inline double history_cost_used(const History *history) {
    return fmin(history->spent / history->max_cost, 1);
}

// The sum of the violations above 0, so 0 for a feasible trial; +INFINITY for a bad outcome.
double history_violation(const History *history, TrialNumber trial);
// Where the trial really lies, for a model's input: its position in the cube, and its overhang.
void history_place(const History *history, TrialNumber trial, double *place);
// Whether a trial other than a prior or outside one has this point.
bool history_has_point(const History *history, const double *point);
// Whether the point is allowed, and no such trial has it.
bool history_is_open(const History *history, const double *point);
// The first open point in the cube's order, or NULL if none was found.
const double *history_first_untried(const History *history);
// Whether it is certain that no point is open.
bool history_has_tried_all(const History *history);

// For search.c. `cube` must outlive the history.
History history_make(const Cube *cube, size_t objective_count, size_t constraint_count);
void history_free(History *history);
TrialNumber history_add(History *history, const double *point, bool prior, const double *note, size_t note_count);
TrialNumber history_add_outside(History *history, const double *point, const double *overhang, bool prior,
                                const double *note, size_t note_count);
void history_report(History *history, TrialNumber trial, const Progress *progress);
void history_restart(History *history, TrialNumber trial);
void history_finish(History *history, TrialNumber trial, Outcome outcome, const double *losses,
                    const double *violations, double cost);
