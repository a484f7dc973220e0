// The controller's thread: takes commands, ends each turn with one commit, and starts over after a failed one.
#include "server/controller/controller.h"

#include <pthread.h>

#include "base/log.h"
#include "server/controller/attempts.h"
#include "server/controller/commands.h"
#include "server/controller/experiments.h"
#include "server/controller/reconciler.h"
#include "server/controller/scheduler.h"
#include "server/controller/trials.h"
#include "store/versions.h"

enum { SAMPLER_THREADS = 64, CHORE_THREADS = 16 };
#define RECOVERY_INTERVAL SECOND

struct Controller {
    ControllerOptions options;
    Loop *loop;
    // The controller's thread alone uses these.
    Store *store;
    State *state; // NULL after a failure, until recovery
    Error failure;
    LoopTimer *recovery;
    Map submitted; // kept over a recovery

    pthread_mutex_t lock; // guards what follows
    bool stopped;
    ControllerFigures figures;
};

static const Error stopping = {ERROR_UNAVAILABLE, .message = "the service is stopping; try again when it is back"};

static void send_answer(Call *call) {
    call->command->done(call->command, call->reply, &call->error);
    free(call);
}

static void free_state(void *argument) {
    State *state = argument;
    map_each (entry, &state->experiments)
        experiment_unload(entry->value);
    Map *maps[] = {&state->experiments, &state->trials,  &state->attempts, &state->calls,
                   &state->runners,     &state->touched, &state->exclusive};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    array_free(&state->awaiting);
    array_free(&state->answered);
    array_free(&state->effects);
    array_free(&state->changed_trials);
    array_free(&state->changed_experiments);
    gpus_free(&state->gpus);
    readers_free(state->readers);
    free(state);
}

static void cancel_timers(State *state) {
    loop_cancel_timer(state->loop, &state->housekeeping);
    map_each (entry, &state->experiments)
        loop_cancel_timer(state->loop, &((Experiment *)entry->value)->deadline);
    map_each (entry, &state->trials)
        loop_cancel_timer(state->loop, &((Trial *)entry->value)->timer);
}

// Fails every open call with `why`. Trials keep running.
static void close_state(Controller *controller, const Error *why) {
    State *state = TAKE(controller->state);
    controller->failure = *why;
    if (!state)
        return;
    state->closed = true;
    map_each (entry, &state->calls) {
        Call *call = entry->value;
        loop_cancel_timer(state->loop, &call->timer);
        json_decref(TAKE(call->reply));
        call->error = *why;
        send_answer(call);
    }
    cancel_timers(state);
    workers_free(state->samplers);
    workers_free(state->chores);
    attempts_close(state);
    controller->submitted = state->submitted;
    loop_post(controller->loop, free_state, state); // after the events that those threads have posted
}

static bool open_state(Controller *controller, Error *error) {
    State *state = controller->state = NEW(State);
    const Config *config = controller->options.config;
    *state = (State){.options = &controller->options,
                     .config = config,
                     .loop = controller->loop,
                     .store = controller->store,
                     .readers = readers_new(config->data_folder),
                     .samplers = workers_new("sampler", SAMPLER_THREADS),
                     .chores = workers_new("chores", CHORE_THREADS),
                     .submitted = controller->submitted,
                     .figures = controller_figures(controller)};
    state->version = state->committed_version = store_latest_version(state->store);
    if (!attempts_open(state, error)) {
        close_state(controller, error);
        return false;
    }
    experiments_resume(state);
    return true;
}

static void recover(void *argument) {
    Controller *controller = argument;
    Error error;
    // Adopting every trial again is wasted while even this cannot be written.
    store_set_latest_version(controller->store, store_latest_version(controller->store) + 1);
    if (store_commit(controller->store, &error) && open_state(controller, &error))
        log_write(LOG_INFO, NULL, "the database can be written again");
    else
        loop_set_timer(controller->loop, &controller->recovery, RECOVERY_INTERVAL, recover, controller);
}

static void pause_for(Controller *controller, const Error *failure) {
    log_write(LOG_ERROR, NULL, "%s", failure->message);
    close_state(controller, failure);
    loop_set_timer(controller->loop, &controller->recovery, RECOVERY_INTERVAL, recover, controller);
}

static void publish(Controller *controller, State *state) {
    ControllerFigures *figures = &state->figures;
    figures->experiments_active = figures->trials_pending = figures->trials_running = 0;
    map_each (entry, &state->experiments) {
        const ProgressRow *progress = &((Experiment *)entry->value)->progress;
        figures->experiments_active += !progress->completion_time;
        figures->trials_pending += progress->counts[TRIAL_PENDING];
        figures->trials_running += progress->counts[TRIAL_RUNNING];
    }
    pthread_mutex_lock(&controller->lock);
    controller->figures = *figures;
    pthread_mutex_unlock(&controller->lock);
    if (state->version != state->committed_version && controller->options.changed)
        controller->options.changed(controller->options.context, state->version);
    state->committed_version = state->version;
}

static bool commit(Controller *controller, State *state, Error *error) {
    while (state->touched.count || state->schedule_needed) {
        while (state->touched.count)
            reconcile(state->touched.oldest->value);
        if (state->schedule_needed)
            schedule(state);
    }
    experiments_save(state);
    if (state->version != state->committed_version)
        store_set_latest_version(state->store, state->version);
    state->figures.commits += store_has_changes(state->store);
    if (!store_commit(state->store, error))
        return false;
    publish(controller, state);
    return true;
}

static void end_turn(void *argument) {
    Controller *controller = argument;
    for (State *state; (state = controller->state);) {
        Error error;
        if (!commit(controller, state, &error)) {
            pause_for(controller, &error);
            return;
        }
        array_each (call, &state->answered) {
            map_remove(&state->calls, call, sizeof *call);
            send_answer(*call);
        }
        state->answered.count = 0;
        if (!state->effects.count)
            return;
        // Effects may read, change things and ask for more effects, so another commit follows them.
        __typeof__(state->effects) effects = state->effects;
        state->effects = (__typeof__(effects)){0};
        array_each (effect, &effects)
            effect->run(state, effect->id);
        array_free(&effects);
    }
}

static void take_call(void *argument) {
    Call *call = argument;
    State *state = call->state = call->controller->state;
    if (!state) {
        call->error = call->controller->failure;
        send_answer(call);
        return;
    }
    map_put(&state->calls, &call, sizeof call, call);
    state->figures.commands++;
    command_apply(call);
}

void controller_submit(Controller *controller, Command *command) {
    pthread_mutex_lock(&controller->lock);
    bool stopped = controller->stopped;
    if (!stopped)
        loop_post(controller->loop, take_call, memory_copy(&(Call){command, controller}, sizeof(Call)));
    pthread_mutex_unlock(&controller->lock);
    if (stopped)
        command->done(command, NULL, &stopping);
}

static void open_first(void *argument) {
    Controller *controller = argument;
    Error error;
    if (open_state(controller, &error))
        end_turn(controller);
    else
        pause_for(controller, &error);
}

Controller *controller_start(const ControllerOptions *options, Error *error) {
    Controller *controller = NEW(Controller);
    *controller = (Controller){.options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!(controller->store = store_open_writer(options->config->data_folder, error)) ||
        !(controller->loop = loop_start("controller", end_turn, controller, error))) {
        controller_free(controller);
        return NULL;
    }
    loop_call(controller->loop, open_first, controller);
    return controller;
}

static void close_last(void *argument) {
    Controller *controller = argument;
    if (controller->state)
        state_stop_awaiting(controller->state);
    end_turn(controller);
    loop_cancel_timer(controller->loop, &controller->recovery);
    close_state(controller, &stopping);
}

void controller_stop(Controller *controller) {
    pthread_mutex_lock(&controller->lock);
    controller->stopped = true;
    pthread_mutex_unlock(&controller->lock);
    loop_call(controller->loop, close_last, controller);
    loop_stop(TAKE(controller->loop));
}

void controller_free(Controller *controller) {
    if (!controller)
        return;
    store_close(controller->store);
    map_free(&controller->submitted);
    free(controller);
}

ControllerFigures controller_figures(Controller *controller) {
    pthread_mutex_lock(&controller->lock);
    ControllerFigures figures = controller->figures;
    pthread_mutex_unlock(&controller->lock);
    return figures;
}
