// What the controller keeps in memory: the experiments that have work to do and their active trials. Only the
// controller's thread touches it.
//
// It is a cache of the database. A turn changes both together, and anything that reaches outside (an answer, a process,
// a file) waits for the turn's commit. If a commit fails, the whole State is dropped and built again, as after a crash.
#pragma once

#include "algorithms/stopper.h"
#include "base/loop.h"
#include "base/map.h"
#include "base/workers.h"
#include "server/collectors/collection.h"
#include "server/controller/controller.h"
#include "server/controller/gpus.h"
#include "server/controller/observation.h"
#include "server/spec/trial.h"
#include "store/attempts.h"
#include "store/experiments.h"
#include "store/readers.h"

typedef struct State State;
typedef struct Attempt Attempt;
typedef struct Sampling Sampling;

// A command that has not been answered yet.
typedef struct {
    Command *command;
    Controller *controller;
    State *state;
    json_t *reply;
    Error error;
    int64_t awaited;  // the trial or experiment whose end it waits for
    LoopTimer *timer; // ends that wait
} Call;

typedef ARRAY(Call *) Calls;

typedef struct {
    State *state;
    ExperimentRow row;
    ProgressRow progress;
    ExperimentSpec *spec;
    char *folder;    // absolute
    Map trials;      // the active ones by id, oldest first
    size_t attempts; // of those, how many are under way
    Sampling *sampling;
    Stopper *stopper;    // NULL until it is needed
    Calls asks, imports; // waiting for the sampler
    LoopTimer *deadline;
    int64_t last_served; // when the scheduler last started one of its trials
    char *obstacle;      // why no trial can be made, or NULL
    bool changed;        // `progress` is to be saved
    bool removing;       // deleted, and its files are being removed
} Experiment;

// What of this host a pending trial has been told that it waits for.
typedef enum { LACK_NOTHING, LACK_SLOT, LACK_GPUS } Lack;

typedef struct {
    Experiment *experiment;
    TrialRow row;
    Summary *summaries; // by metric
    json_t *job;        // NULL for an external trial
    TrialLaunch launch;
    bool lowered; // `launch` is whole, and fit for the next attempt
    Lack lack;
    Attempt *attempt; // NULL while there is none under way
    LoopTimer *timer; // an external trial's lease, or the time that a trial gets to obey "stop"
    enum { UNSAVED_NOTHING, UNSAVED_METRICS, UNSAVED_ALL } unsaved;
} Trial;

// Runs after the commit. It finds its subject by id, since that may be gone by then.
typedef void Effect(State *state, int64_t id);

typedef struct {
    Effect *run;
    int64_t id;
} PendingEffect;

struct State {
    const ControllerOptions *options;
    const Config *config;
    Loop *loop;
    Store *store;
    Readers *readers;
    Workers *samplers, *chores;
    Collection *collection;
    Map runners;         // open ones, by name
    _Atomic bool closed; // events that are still on their way are dropped; samplers read it, to give up early

    Map experiments, trials, attempts; // by id
    Map calls;                         // unanswered ones, by address
    Map submitted;                     // ids of experiments; see ControllerOptions.only_submitted
    Calls awaiting;                    // that wait for an end
    int64_t version, committed_version;
    ControllerFigures figures;

    // This turn's work.
    Map touched; // experiments to reconcile, by id
    ARRAY(int64_t) changed_trials, changed_experiments;
    ARRAY(PendingEffect) effects;
    Calls answered;
    bool schedule_needed;

    // This host.
    size_t running_here;
    int64_t starts;
    Gpus gpus;
    Map exclusive; // paths and ports in use

    LoopTimer *housekeeping;
};

void state_after_commit(State *state, Effect *effect, int64_t id);

// From any thread: has `apply` called in a turn, unless the state has closed, and then `release`, if any.
typedef void Handler(State *state, void *event);
void state_post(State *state, Handler *apply, Task *release, void *event);

// Answer after the commit. call_succeed takes `reply`; call_fail sends the call's `error`.
void call_succeed(Call *call, json_t *reply);
void call_fail(Call *call);
// Takes `reply`, and sends it once state_ended is called for `subject`, or after a few seconds.
void call_await(Call *call, json_t *reply, int64_t subject);
// Answers all such calls now: what they asked for has been done, though its end has not come.
void state_stop_awaiting(State *state);
// Answers the waiting calls of that kind, with `reply` (borrowed) in place of theirs if it is not NULL.
void state_ended(State *state, CommandKind kind, int64_t subject, json_t *reply);
