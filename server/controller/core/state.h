// What the controller's files share. Only the controller's thread may call anything in this folder tree, unless its
// header says otherwise.
//
// The State is a cache of the database. A turn changes both together, and anything that reaches outside (an answer, a
// process, a file) waits for the turn's commit. If a commit fails, the State is dropped and built again, as after a
// crash.
#pragma once

#include "base/loop.h"
#include "base/map.h"
#include "base/workers.h"
#include "server/controller/core/command.h"
#include "store/readers.h"

// Work that grows with an experiment stops after this long, and goes on in the next turn.
#define TIME_SLICE (10 * MILLISECOND)

typedef struct State State;

// Runs after the commit. It finds its subject by id, since that may be gone by then.
typedef void Effect(State *state, int64_t id);

struct State {
    const ControllerOptions *options;
    const Config *config;
    Loop *loop;
    Store *store;
    Readers *readers;
    Workers *search_threads, *file_threads;
    _Atomic bool closed; // events that are still on their way are dropped; searches read it, to give up early
    int64_t version;     // the latest resourceVersion
    int64_t committed_version;
    ControllerFigures figures;

    Map experiments, trials; // the loaded and the active ones, by id
    Map submitted;           // who submitted each experiment, by its id; see ControllerOptions.only_submitted
    Map touched;             // experiments to reconcile in this turn, by id
    bool schedule_needed;

    // Each belongs to the file of its name.
    struct OpenCalls *calls;
    struct Host *host;
    struct RunnerPool *runner_pool;
    struct Jobs *jobs;
    struct Turn *turn;
    LoopTimer *receipts_timer;
    struct Sender *sender; // deliveries.c; NULL until it is needed
};

void state_open(State *state, Task *end_turn, void *argument);
// Frees what state_open made.
void state_clear(State *state);

void state_after_commit(State *state, Effect *effect, int64_t id);
// Runs before the commit: for writing what may change many times in a turn.
void state_before_commit(State *state, Effect *save, int64_t id);
// These run what has been asked for so far. The latter is false if there was nothing.
void state_save(State *state);
bool state_run_effects(State *state);

// From any thread: has `apply` called in a turn, unless the state has closed, and then `release`, if any.
typedef void EventHandler(State *state, void *event);
void state_post(State *state, EventHandler *apply, Task *release, void *event);

// A turn begins with its first event. One that has lasted long is ended after an event, though more are waiting.
void state_begin_turn(State *state);
void state_end_turn_if_long(State *state);
void state_turn_has_ended(State *state);
