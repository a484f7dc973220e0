// What an early-stopping rule implements. To add one, define a StopperType here and list it in registry.c.
#pragma once

#include "algorithms/stopper.h"

typedef struct {
    const char *name;
    const SettingRule *settings;
    void *(*create)(const Settings *settings);
    // `best` is the trial's least loss so far, or INFINITY while none was finite. A trial's steps never go back.
    // The cost must not grow in proportion to the number of trials.
    Verdict (*report)(void *state, TrialNumber trial, int64_t step, double best);
    // Optional. The trial, which has reported, ran to its own end.
    void (*complete)(void *state, TrialNumber trial);
    // The trial has reported, and its reports no longer count.
    void (*forget)(void *state, TrialNumber trial);
    void (*destroy)(void *state);
    // Optional. The best loss that the trial, which has reported, might have ended with; NaN if there is no telling.
    double (*forecast)(const void *state, TrialNumber trial);
} StopperType;

// NULL if there is none of that name.
const StopperType *stopper_find(const char *name);
