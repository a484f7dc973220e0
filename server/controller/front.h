// The Pareto front of the trials offered so far, in the order offered. Start from {.objectives = N}.
#pragma once

#include "base/memory.h"
#include "store/trials.h"

typedef struct {
    int64_t id;
    char *name;
    double *losses;
} FrontMember;

typedef struct {
    size_t objectives;
    ARRAY(FrontMember) members;
} Front;

// A trial that does not rank, or has an objective that is not finite, is passed over.
void front_offer(Front *front, const TrialRow *row);
bool front_has(const Front *front, int64_t id);
void front_free(Front *front);
