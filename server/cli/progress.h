// What `run` shows on stderr: a line for each trial that ends and, on a terminal, a live panel below those.
#pragma once

#include "base/map.h"
#include "server/cli/objects.h"

typedef struct {
    json_t *experiment; // as last seen
    bool deleted;
    Map active; // name → each trial that is unfinished or still has processes

    Map versions;        // name → each trial's last resourceVersion
    int64_t old_version; // trials that had finished by then are not announced
    int64_t finished;
    double finished_cost; // theirs; the experiment's own figure comes by another watch, which may lag
    json_t *best_key;     // the best rankKey among those announced or finished before; may be NULL
    char *waiting;        // the last reason why nothing was running
    bool waiting_printed, unread_printed, live, panel_shown;
    Micros next_draw;
} Progress;

// Keeps a reference to the experiment.
void progress_init(Progress *progress, json_t *experiment);
void progress_free(Progress *progress);

// A WatchHandler for the experiment and its trials. What is older than already seen is ignored.
void progress_observe(void *context, json_t *object, bool deleted);
// True while a trial is running, or its processes are being started or stopped.
bool progress_is_busy(const Progress *progress);

// Draws the panel if it is time to. Returns how soon to call again.
Micros progress_draw(Progress *progress);
// Takes the panel away, so that something else can be printed.
void progress_clear(Progress *progress);
