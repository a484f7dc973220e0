// The answers to reports. Each says whether its trial is to stop, so it waits for the stopper and the cost budget.
#pragma once

#include "server/controller/core/trial.h"

// Takes `reply`, and answers with it and its "stop" once the trial's measurements so far have been judged.
void verdict_await(Call *call, Trial *trial, json_t *reply);
// Answers the reports that have their verdicts, or have waited too long.
void verdicts_send(Experiment *experiment);
