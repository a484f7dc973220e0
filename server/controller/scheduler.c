#include "server/controller/scheduler.h"

#include "base/number.h"
#include "base/text.h"
#include "server/controller/attempts.h"
#include "server/controller/experiments.h"
#include "server/controller/launch.h"
#include "server/controller/trials.h"

// An experiment's oldest pending trial that this pass has not dealt with.
typedef struct {
    Experiment *experiment;
    const MapEntry *next;
} Queue;

typedef struct {
    State *state;
    json_t *ids;
} Found;

static void take_found(State *state, void *event) {
    state->gpus.ids = TAKE(((Found *)event)->ids);
    state->schedule_needed = true;
}

static void free_found(void *event) {
    json_decref(((Found *)event)->ids);
    free(event);
}

static void find_gpus(void *argument) {
    Found *found = argument;
    found->ids = gpus_find(found->state->config->gpus);
    state_post(found->state, take_found, free_found, found);
}

static void wait_for(Trial *trial, char *what) {
    trial_set_state(trial, TRIAL_PENDING, what);
    free(what);
}

static void refuse(Trial *trial, char *why) {
    trial_finish(trial, TRIAL_FAILED, OUTCOME_ABANDONED, why);
    free(why);
}

static bool host_is_full(const State *state) {
    return state->running_here >= state->config->max_running_trials;
}

// Every finished trial brings a pass over all pending ones, so most of them have to cost next to nothing.
static bool is_where_it_belongs(const Trial *trial, bool gpus_spoken_for) {
    return trial->attempt || (trial->lack == LACK_SLOT && host_is_full(trial->experiment->state)) ||
           (trial->lack == LACK_GPUS && gpus_spoken_for);
}

// Moves the queue to a trial that is lowered and could start, failing or passing over the others on the way.
static Trial *peek(Queue *queue, bool gpus_spoken_for) {
    Experiment *experiment = queue->experiment;
    while (queue->next) {
        Trial *trial = queue->next->value;
        Error error;
        bool passed_over = is_where_it_belongs(trial, gpus_spoken_for);
        if (!passed_over && launch_lower(trial, &error))
            return trial;
        queue->next = queue->next->newer;
        if (passed_over)
            continue;
        if (error.code == ERROR_UNAVAILABLE)
            wait_for(trial, text_format("Waiting, because %s", error.message));
        else
            refuse(trial, text_format("The %s runner cannot run it: %s%s%s", experiment->spec->runner->name,
                                      error.field, *error.field ? ": " : "", error.message));
    }
    return NULL;
}

static int priority_of(const Trial *trial) {
    return trial->launch.plan ? trial->launch.plan->priority : 1;
}

static bool goes_before(const Trial *a, const Trial *b) {
    if (priority_of(a) != priority_of(b))
        return priority_of(a) > priority_of(b);
    if (a->experiment->attempts != b->experiment->attempts)
        return a->experiment->attempts < b->experiment->attempts;
    return a->experiment->last_served < b->experiment->last_served;
}

// Starts the trial, has it wait or fails it. `gpus_spoken_for` is set by the first trial that waits for GPUs.
static void place_here(Trial *trial, bool *gpus_spoken_for) {
    State *state = trial->experiment->state;
    Gpus *gpus = &state->gpus;
    const TrialLaunch *launch = &trial->launch;
    double wanted = gpus_wanted(launch->plan);
    if (wanted && !gpus->ids) {
        if (!gpus->finding)
            workers_run(state->chores, find_gpus, memory_copy(&(Found){state}, sizeof(Found)));
        gpus->finding = true;
        wait_for(trial, text_copy("Waiting for the list of this host's GPUs"));
        return;
    }
    json_auto_t *possible = wanted ? gpus_fit(gpus, launch->plan, true) : NULL;
    json_auto_t *grant = possible && !*gpus_spoken_for ? gpus_fit(gpus, launch->plan, false) : NULL;
    if (wanted && !possible) {
        refuse(trial, text_format("The trial asks for %s nvidia.com/gpu, but the service has %zu; GPUs come from "
                                  "`gpus` in the configuration, else from CUDA_VISIBLE_DEVICES or nvidia-smi",
                                  number_text(wanted).text, json_array_size(gpus->ids)));
    } else if (launch->exclusive && map_get(&state->exclusive, TEXT_KEY(launch->exclusive))) {
        wait_for(trial, text_format("Waiting for %s, which only one trial at a time can use", launch->exclusive));
    } else if (wanted && !grant) {
        *gpus_spoken_for = true;
        wait_for(trial, text_format("Waiting for a free GPU: it needs %s of the service's %zu",
                                    number_text(wanted).text, json_array_size(gpus->ids)));
        trial->lack = LACK_GPUS;
    } else if (host_is_full(state)) {
        wait_for(trial,
                 text_format("Waiting for a free slot: the service's limit is %zu running trials (maxRunningTrials)",
                             state->config->max_running_trials));
        trial->lack = LACK_SLOT;
    } else {
        attempt_begin(trial, grant);
    }
}

static void place(Trial *trial, bool *gpus_spoken_for) {
    Experiment *experiment = trial->experiment;
    if (experiment_budget_left(experiment, experiment->attempts) <= 0)
        wait_for(trial, text_copy("Waiting for a larger budget, since maxTrialCount was lowered"));
    else if ((int64_t)experiment->attempts >= experiment->spec->parallel_trials)
        wait_for(trial, text_copy("Waiting for another trial to finish, since parallelTrialCount was lowered"));
    else if (experiment->spec->runner->on_this_host)
        place_here(trial, gpus_spoken_for);
    else
        attempt_begin(trial, NULL);
}

void schedule(State *state) {
    state->schedule_needed = false;
    ARRAY(Queue) queues = {0};
    map_each (entry, &state->experiments) {
        Experiment *experiment = entry->value;
        if (!experiment->spec->runner || experiment->trials.count == experiment->attempts)
            continue;
        if (experiment_is_open(experiment))
            array_push(&queues, {experiment, experiment->trials.oldest});
    }
    for (bool gpus_spoken_for = false;;) {
        Queue *first = NULL;
        array_each (queue, &queues)
            if (peek(queue, gpus_spoken_for) && (!first || goes_before(queue->next->value, first->next->value)))
                first = queue;
        if (!first)
            break;
        Trial *trial = first->next->value;
        first->next = first->next->newer;
        place(trial, &gpus_spoken_for);
    }
    array_free(&queues);
}
