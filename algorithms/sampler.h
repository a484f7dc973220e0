// What a search algorithm implements. To add one, define a SamplerType in samplers/ and list it in samplers/registry.c.
//
// The same calls of search_add and search_finish must lead to the same points, whether or not suggestions were made in
// between, because a restart repeats only those calls. So `suggest` may fill caches but changes nothing else: what has
// to last goes into the proposal's note, and is taken up in `observe`. Keep `observe` cheap, and fit models lazily.
#pragma once

#include "algorithms/note.h"

// All of it outlives the sampler.
typedef struct {
    const SearchProblem *problem;
    const Cube *cube;
    const History *history;
} SamplerContext;

typedef struct {
    const char *name;
    unsigned capabilities;
    const SettingRule *settings; // may be NULL; random_state is always allowed
    // Optional. Checks what the rules cannot; called only if they are met. Fields are as for search_check.
    void (*check)(const SearchProblem *problem, Faults *faults);
    // Optional; without it, `state` is NULL.
    void *(*create)(const SamplerContext *context);
    // Optional. Called after a trial is added, and again after it finishes: its record says which.
    void (*observe)(void *state, const SamplerContext *context, TrialNumber trial);
    // Fills proposal->point, which is allocated; the rest starts empty, and note_new adds a note. The new trial's
    // number is history->trials.count, and `rng` depends on that and the seed alone.
    //
    // Without SAMPLER_REPEATS, this is called only while an untried point may remain. If the point has been tried, or
    // is not allowed, the search keeps the note and moves to one nearby, so `observe` may see another than was
    // proposed. After a numerical failure, set proposal->fallback and leave the point alone: the search draws a random
    // one.
    ProposalStatus (*suggest)(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal);
    void (*destroy)(void *state);
} SamplerType;

#define SAMPLER_SETTINGS_FIELD "algorithm.algorithmSettings"

// NULL-terminated.
extern const SamplerType *const sampler_types[];
// NULL if there is none of that name.
const SamplerType *sampler_find(const char *name);
