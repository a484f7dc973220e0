// The Pareto front of the trials offered so far. Start from {.objectives = N}. Not synchronised.
#pragma once

#include "base/memory.h"
#include "store/trials.h"

typedef ARRAY(int64_t) TrialIds;

typedef struct {
    size_t objectives;
    TrialIds members;
    ARRAY(double) losses; // `objectives` of them for each member
    bool provisional;     // all members are; any other trial replaces them
} Front;

// For a trial that is known to belong, such as a stored member.
void front_add(Front *front, const TrialRow *row);
// Whether the trial has joined. Those that it drives out are appended to `dominated`. A trial that does not rank, or
// has an objective that is not finite, is passed over.
bool front_offer(Front *front, const TrialRow *row, TrialIds *dominated);
void front_free(Front *front);
