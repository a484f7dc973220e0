// What an early-stopping rule implements. To add one, define a StopperType here and list it in registry.c.
#pragma once

#include "algorithms/sampler.h"

typedef struct {
    const char *name;
    const SettingRule *settings; // may be NULL
    void *(*create)(void);       // optional; the state is a cache
    // The trial is running and has a curve. The cost must not grow in proportion to the number of trials.
    // The search fills in the verdict's stopper, step and loss.
    Verdict (*judge)(void *state, const SamplerContext *context, TrialNumber trial);
    void (*destroy)(void *state);
} StopperType;

// NULL if there is none of that name.
const StopperType *stopper_find(const char *name);
