// What each kind of command does. Each answers its call, now or later, and checks all of its input before it changes
// anything. For the controller's thread.
#pragma once

#include "server/controller/state.h"

void command_apply(Call *call);

// edits.c
void command_create_experiment(Call *call);
void command_update_experiment(Call *call, Experiment *experiment);
// removal.c
void command_delete_experiment(Call *call, Experiment *experiment);
// documents.c
void command_change_document(Call *call);
// asks.c
void command_ask(Call *call, Experiment *experiment);
// imports.c
void command_import(Call *call, Experiment *experiment);
// steering.c
void command_interrupt(Call *call, Experiment *experiment);

// The trial that a command names. `active` is NULL once it has finished.
typedef struct {
    Experiment *experiment;
    const TrialRow *row;
    Trial *active;
} Target;

// reports.c
void command_metrics(Call *call, const Target *target);
void command_tell(Call *call, const Target *target);
// steering.c
void command_kill(Call *call, const Target *target);
void command_retry(Call *call, const Target *target);

// Fills the call's error and answers with it.
#define call_refuse(call, code, ...) (error_fill(&(call)->error, (code), "", __VA_ARGS__), call_fail(call))
// False, having refused the call, if the object was edited after the version that the command gives.
bool call_check_version(Call *call, int64_t edit_version);
// Checks that `value`, at `field` of a body, is a mapping with no members but the NULL-terminated `known`.
bool body_check_members(const json_t *value, const char *field, const char *const *known, Error *error);
