// The algorithmSettings of a sampler or stopper: names and values as text, borrowed; and the rules that they must meet.
#pragma once

#include <stddef.h>

#include "base/faults.h"

typedef struct {
    const char *name, *value;
} Setting;

typedef struct {
    const Setting *items;
    size_t count;
} Settings;

typedef enum { SETTING_INTEGER, SETTING_NUMBER, SETTING_CHOICE, SETTING_TEXT } SettingType;

// A list of rules ends with one that has no name. If that has `ignored`, unknown settings only get a warning.
typedef struct {
    const char *name;
    SettingType type;
    bool above_min, below_max; // exclude that bound from the range
    bool required;
    bool allows_none;           // the text None is valid too
    double min, max;            // inclusive; a max of 0 means that there is none
    const char *const *choices; // NULL-terminated
    // If set, the setting is accepted with a warning that gives this reason, unless its value is among `acted_on`.
    const char *ignored;
    const char *const *acted_on;
} SettingRule;

// Checks `settings` against `rules` and `common_rules`; either may be NULL. `owner` is the algorithm's name, and
// `field` the list's, such as algorithm.algorithmSettings.
void settings_check(const Settings *settings, const SettingRule *rules, const SettingRule *common_rules,
                    const char *owner, const char *field, Faults *faults);

// NULL if it is not set.
const char *settings_text(const Settings *settings, const char *name);
// `otherwise` if it is not set, or is no number.
double settings_number(const Settings *settings, const char *name, double otherwise);
// FIELD[i].value for that setting, or FIELD if it is not set. The caller frees it.
char *settings_field(const Settings *settings, const char *name, const char *field);
