// One experiment's search: its history, and the sampler that chooses the next point.
//
// A Search is a cache. Making a new one and repeating the same search_add and search_finish calls, in the same order
// and with the same notes, restores it, and it then proposes the same points. One thread at a time may use it.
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
    uint64_t seed; // random_state, or a stored random number
} SearchProblem;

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
    void *note;         // the sampler's own, stored with the trial and given back to search_add; may be NULL
    size_t note_size;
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

typedef struct Search Search;

// The registered algorithms, NULL-terminated.
const char *const *search_algorithms(void);
// Checks the settings, and that the registered algorithm suits the problem. Fields are relative to the Experiment's
// spec: `algorithm.algorithmSettings[2].value`, `parameters[0].feasibleSpace.step`.
void search_check(const SearchProblem *problem, Faults *faults);

// `problem` has passed search_check, and outlives the search.
Search *search_new(const SearchProblem *problem);
void search_free(Search *search);

// Records a trial as running: a proposed one with its note, or an initial, retried or imported one without.
TrialNumber search_add(Search *search, const double *point, const void *note, size_t note_size);
// In place of search_add, for a trial of a related experiment (warm start). It guides the search, but its losses are
// not taken as this problem's, and its point may be proposed again. Follow it with search_finish.
TrialNumber search_add_prior(Search *search, const double *point);
// `losses` has one value per objective, lower being better; `violations` one per constraint, met when at most 0 (NaN
// if unreported). Both are ignored for a crashed or abandoned trial.
void search_finish(Search *search, TrialNumber trial, Outcome outcome, const double *losses, const double *violations);
// Whether a finite space has no untried point left, for a sampler that repeats none.
bool search_has_tried_all(Search *search);
// Chooses the next point. When it is ready, the caller adds it before proposing again, and frees the proposal.
ProposalStatus search_propose(Search *search, Proposal *proposal);
void proposal_free(Proposal *proposal);
