// What each kind of command does. Each answers its call, now or later, and checks all of its input before it changes
// anything.
#pragma once

#include "server/controller/core/trial.h"

// The trial that a command names. `active` is NULL once it has finished.
typedef struct {
    Experiment *experiment;
    TrialRow *row;
    Trial *active;
} Target;

// creation.c
void command_create_experiment(Call *call);
void command_delete_experiment(Call *call, Experiment *experiment);
// updates.c
void command_update_experiment(Call *call, Experiment *experiment);
// documents.c
void command_change_document(Call *call);
// reports.c
void command_ask(Call *call, Experiment *experiment);
void command_import(Call *call, Experiment *experiment);
void command_metrics(Call *call, const Target *target);
void command_erase_metrics(Call *call, const Target *target);
void command_tell(Call *call, const Target *target);
// steering.c
void command_interrupt(Call *call, Experiment *experiment);
void command_kill(Call *call, const Target *target);
// queue.c
void command_queue(Call *call, Experiment *experiment);
void command_dequeue(Call *call, Experiment *experiment);
void command_retry(Call *call, const Target *target);
void command_invalidate(Call *call, const Target *target);
void command_invalidate_many(Call *call, Experiment *experiment);
