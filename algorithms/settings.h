// The algorithmSettings of a sampler or stopper: names and values as text, borrowed.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name, *value;
} Setting;

typedef struct {
    const Setting *items;
    size_t count;
} Settings;

// NULL if it is not set.
const char *settings_text(const Settings *settings, const char *name);
