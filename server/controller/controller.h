// The controller makes every change of state. One thread holds the only writing connection: in each turn it applies
// all waiting commands and events, reconciles the experiments that they touched, commits once, and only then answers
// and acts. Samplers, runners and collectors work on other threads.
#pragma once

#include "server/controller/core/command.h"
#include "server/views/views.h"

typedef struct Controller Controller;

// The caller holds the data folder's lock. Opens the database, migrates it and adopts running trials.
Controller *controller_start(const ControllerOptions *options, Error *error);
// Answers every command, later ones as unavailable. Trials keep running.
void controller_stop(Controller *controller);
// After controller_stop, once no other thread uses the controller.
void controller_free(Controller *controller);

// From any thread. The command and what it points to stay valid until its `done` is called.
void controller_submit(Controller *controller, Command *command);

// From any thread.
ControllerFigures controller_figures(Controller *controller);
