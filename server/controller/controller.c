// The controller's thread: takes commands, ends each turn with one commit, and starts over after a failed one.
#include "server/controller/controller.h"

#include <pthread.h>

#include "base/log.h"
#include "server/controller/commands/bodies.h"
#include "server/controller/commands/commands.h"
#include "server/controller/core/host.h"
#include "server/controller/core/receipts.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/experiments/loading.h"
#include "server/controller/experiments/reconciler.h"
#include "server/controller/trials/jobs.h"
#include "server/controller/trials/scheduler.h"
#include "server/data/data.h"
#include "server/data/reserve.h"
#include "store/versions.h"

enum { SEARCH_THREADS = 64, FILE_THREADS = 16 };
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

static void free_state(void *argument) {
    State *state = argument;
    map_each (entry, &state->experiments)
        experiment_unload(entry->value);
    map_free(&state->experiments);
    map_free(&state->trials);
    map_free(&state->touched);
    jobs_free(state->jobs);
    host_free(state->host);
    readers_free(state->readers);
    state_clear(state);
    free(state);
}

// Fails every open call with `why`. Trials keep running.
static void close_state(Controller *controller, const Error *why) {
    State *state = TAKE(controller->state);
    controller->failure = *why;
    if (!state)
        return;
    state->closed = true;
    calls_close(state, why);
    loop_cancel_timer(state->loop, &state->receipts_timer);
    map_each (entry, &state->experiments)
        experiment_stop_timers(entry->value);
    workers_free(state->search_threads);
    workers_free(state->file_threads);
    jobs_close(state);
    deliveries_close(state);
    controller->submitted = state->submitted;
    loop_post(controller->loop, free_state, state); // after the events that those threads have posted
}

static void end_turn(void *argument);

static bool open_state(Controller *controller, Error *error) {
    State *state = controller->state = NEW(State);
    const Config *config = controller->options.config;
    *state = (State){.options = &controller->options,
                     .config = config,
                     .loop = controller->loop,
                     .store = controller->store,
                     .readers = readers_new(config->data_folder),
                     .search_threads = workers_new("search", SEARCH_THREADS),
                     .file_threads = workers_new("files", FILE_THREADS),
                     .submitted = controller->submitted,
                     .figures = controller_figures(controller)};
    state->version = state->committed_version = store_latest_version(state->store);
    state_open(state, end_turn, controller);
    state_begin_turn(state);
    calls_open(state);
    host_open(state);
    if (!jobs_open(state, error)) {
        close_state(controller, error);
        return false;
    }
    experiments_resume(state);
    receipts_start_pruning(state);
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
    state_save(state);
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
    State *state = controller->state;
    if (!state)
        return;
    state_begin_turn(state);
    // Effects may read, change things and ask for more effects, so another commit follows them.
    do {
        Error error;
        if (!commit(controller, state, &error)) {
            pause_for(controller, &error);
            return;
        }
        calls_send_answers(state);
    } while (state_run_effects(state));
    state_turn_has_ended(state);
    pthread_mutex_lock(&controller->lock);
    controller->figures.longest_turn_micros = state->figures.longest_turn_micros;
    pthread_mutex_unlock(&controller->lock);
}

static bool frees_space(const Command *command) {
    return command->kind == COMMAND_DELETE && command->resource == RESOURCE_EXPERIMENT && !command->dry_run;
}

static void take_call(void *argument) {
    Call *call = argument;
    Controller *controller = call->controller;
    if (controller->recovery && controller->failure.code == ERROR_NO_SPACE && frees_space(call->command)) {
        loop_cancel_timer(controller->loop, &controller->recovery);
        recover(controller);
    }
    State *state = controller->state;
    if (!state) {
        call_reject(call, &controller->failure);
        return;
    }
    state_begin_turn(state);
    calls_add(state, call);
    state->figures.commands++;
    command_apply(call);
    state_end_turn_if_long(state);
}

void controller_submit(Controller *controller, Command *command) {
    Call *call = NEW(Call);
    *call = (Call){command, .fingerprint = receipt_fingerprint(command), .controller = controller};
    Error error;
    if (!body_read(command, &call->body, &error)) {
        call_reject(call, &error);
        return;
    }
    if (frees_space(command))
        reserve_release(controller->options.config);
    pthread_mutex_lock(&controller->lock);
    bool stopped = controller->stopped;
    if (!stopped)
        loop_post(controller->loop, take_call, call);
    pthread_mutex_unlock(&controller->lock);
    if (stopped)
        call_reject(call, &stopping);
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
    if (!(controller->store = data_open(options->config, error)) ||
        !(controller->loop = loop_start("controller", end_turn, controller, error))) {
        controller_free(controller);
        return NULL;
    }
    reserve_keep(options->config);
    loop_call(controller->loop, open_first, controller);
    return controller;
}

static void close_last(void *argument) {
    Controller *controller = argument;
    if (controller->state)
        calls_stop_all_awaiting(controller->state);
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
