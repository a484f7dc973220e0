// One experiment's search: its history, the sampler that chooses the next point, and the stopper that judges reports.
//
// A Search is a cache. Making a new one and repeating the same search_add and search_finish calls, in the same order
// and with the same notes, restores it, and it then proposes the same points. A trial's reports may be repeated at any
// time between its add and its finish. One thread at a time may use it.
#pragma once

#include <stdint.h>

#include "algorithms/settings.h"
#include "algorithms/space.h"
#include "base/faults.h"

typedef struct {
    const char *algorithm;
    Settings settings;
    const Space *space;
    size_t objective_count; // at least 1
    size_t constraint_count;
    // For an architecture search, the number of layers; otherwise 0. With enas, the space holds for each layer i a
    // categorical operation followed by i skip bits (ints from 0 to 1). With darts it is empty.
    size_t layer_count;
    uint64_t seed;       // random_state, or a stored random number
    const char *stopper; // NULL without early stopping
    Settings stopper_settings;
    bool ranks_by_latest; // the main objective's latest value counts, so a trial's loss can get worse
    bool weighs_cost;     // a point's promise is to be weighed against its cost
    double max_cost;      // over all attempts; INFINITY if there is no such budget
    size_t max_trials;    // 0 if there is no such budget
    bool ends_on_plateau; // `patience` may end the search after some trials with no new best
    size_t repeats;       // of those, how many `confirm` keeps for the end
} SearchProblem;

typedef enum {
    SAMPLER_OBJECTIVES = 1 << 0,        // can search for several objectives
    SAMPLER_REPEATS = 1 << 1,           // runs points again on purpose: its proposals are taken as they are
    SAMPLER_LAYERS = 1 << 2,            // is an architecture search, and is for nothing else
    SAMPLER_LEARNS = 1 << 3,            // does better than chance on a plain bowl; the conformance suite checks that
    SAMPLER_PARENTS = 1 << 4,           // any finished trial may become a parent, whose checkpoint a later one needs
    SAMPLER_FIXED_PLAN = 1 << 5,        // follows a plan that an edit of the space or the algorithm would break
    SAMPLER_SETS_RESOURCE = 1 << 6,     // gives the parameter `resource_name` amounts up to `r_l`, whatever its range
    SAMPLER_CHECKPOINT_FOLDER = 1 << 7, // its trials start with a copy of the parent's `suggestion_trial_dir`
    SAMPLER_CHOOSES_LAYERS = 1 << 8,    // chooses each layer's operation itself, and does not leave that to the trial
} SamplerCapability;

typedef enum {
    OUTCOME_COMPLETE,  // has losses; NaN or an infinity among them is a bad outcome
    OUTCOME_STOPPED,   // stopped early, with the losses that it had reached
    OUTCOME_CRASHED,   // failed, perhaps because of its point
    OUTCOME_ABANDONED, // says nothing about its point: killed, lost with its worker, or without a numeric result
} Outcome;

// Trials are numbered from 0 in the order of search_add.
typedef int64_t TrialNumber;
#define NO_TRIAL ((TrialNumber)-1)

enum { PROPOSAL_LABELS = 4 };

typedef struct {
    double *point;
    TrialNumber parent; // whose checkpoint this trial continues from, or NO_TRIAL
    double *note; // finite numbers of the sampler's own, stored with the trial and given to search_add; may be NULL
    size_t note_count;
    struct {
        const char *name; // static; NULL ends the list
        char value[32];
    } labels[PROPOSAL_LABELS];
    const char *parent_label; // static: the label that takes the parent's name, or NULL
    const char *fallback;     // static: why a simpler method chose this point, or NULL
} Proposal;

typedef enum {
    PROPOSAL_READY,
    PROPOSAL_WAIT,      // none until a running trial finishes
    PROPOSAL_EXHAUSTED, // none, ever
} ProposalStatus;

// What a trial would be ranked by if it ended now. NaN stands for what it has not reported.
typedef struct {
    int64_t step;
    const double *losses, *violations; // as for search_finish
    double cost;                       // the running total of this attempt
} Progress;

typedef enum {
    STOP_BEHIND,       // its loss is worse than the threshold
    STOP_INFEASIBLE,   // it breaks a constraint that its peers met
    STOP_DIVERGED,     // it has no finite loss, where its peers had
    STOP_OUT_OF_REACH, // it gains too slowly to reach the threshold, which is the best result
    STOP_UNPROMISING,  // it is heading for `forecast`, and has only that `chance` of ending below the threshold
    STOP_SKETCHED,     // the search is opening with short trials, and has seen enough of this one
} StopReason;

// All but `stop` is set only for a stop.
typedef struct {
    bool stop;
    StopReason reason;
    const char *stopper; // static
    int64_t step;
    double loss, threshold; // what was compared
    double forecast, chance;
    const char *rule; // static, names the threshold: "the median of the other trials"
} Verdict;

typedef struct Search Search;

// The registered algorithms, NULL-terminated.
const char *const *search_algorithms(void);
// The registered stoppers, NULL-terminated.
const char *const *stopper_algorithms(void);
// The algorithm's SamplerCapability flags; 0 if the name is NULL or is not registered.
unsigned search_capabilities(const char *algorithm);
// Fields are relative to the Experiment's spec: `earlyStopping.algorithmSettings[0].value`.
void stopper_check(const char *algorithm, const Settings *settings, Faults *faults);
// Checks the settings, and that the registered algorithm suits the problem. Fields are relative to the Experiment's
// spec: `algorithm.algorithmSettings[2].value`, `parameters[0].feasibleSpace.step`.
void search_check(const SearchProblem *problem, Faults *faults);

// Whether search_report is of any use to this problem.
bool search_wants_reports(const SearchProblem *problem);
// Turns a note of data format 1, a raw struct, into today's. The caller frees it. NULL if there is nothing to keep.
double *search_upgrade_note(const SearchProblem *problem, const void *bytes, size_t size, size_t *count);

// `problem` has passed search_check and stopper_check, and outlives the search.
Search *search_new(const SearchProblem *problem);
void search_free(Search *search);

// Records a trial as running: a proposed one with its note, or an initial, retried or imported one without.
TrialNumber search_add(Search *search, const double *point, const double *note, size_t note_count);
// In place of search_add, for a trial of a related experiment (warm start). It guides the search, but its losses are
// not taken as this problem's, and its point may be proposed again. Follow it with search_finish.
TrialNumber search_add_prior(Search *search, const double *point);
// In place of either, for a trial that does not use up `point`: it lies `overhang` from there along each axis of the
// cube, outside the space as it now is (see overhang.h), or it has been invalidated.
TrialNumber search_add_outside(Search *search, const double *point, const double *overhang, bool prior,
                               const double *note, size_t note_count);
// Extends a running trial's curve, and is cheap. Steps may skip or repeat; one that goes back counts as the last one.
void search_report(Search *search, TrialNumber trial, const Progress *progress);
// Judges a running trial's latest report. It may fit a model, and changes nothing that a restart would have to repeat.
Verdict search_judge(Search *search, TrialNumber trial);
// Why the trial was stopped, in terms of the main objective's metric. The caller frees it.
char *verdict_explain(const Verdict *verdict, const char *metric, bool maximize);
// Drops a running trial's curve, because it starts over.
void search_restart(Search *search, TrialNumber trial);
// `losses` has one value per objective, lower being better: for a stopped trial, those that it had reached.
// `violations` has one per constraint, met when at most 0 (NaN if unreported). Either may be NULL if nothing is known.
// A trial that reported a broken constraint and no objective is complete, with NaN losses. `cost` is that of the last
// attempt, or NaN.
void search_finish(Search *search, TrialNumber trial, Outcome outcome, const double *losses, const double *violations,
                   double cost);
// The first `count` trials were chosen for another space or by another algorithm.
void search_set_edit(Search *search, size_t count);
// The cost of all attempts so far, running ones included. Give it before proposing or judging.
void search_set_spent(Search *search, double spent);
// Whether a finite space has no untried point left, for a sampler that repeats none.
bool search_has_tried_all(Search *search);
// Chooses the next point. When it is ready, the caller adds it before proposing again, and frees the proposal.
ProposalStatus search_propose(Search *search, Proposal *proposal);
void proposal_free(Proposal *proposal);
