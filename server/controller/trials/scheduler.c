#include "server/controller/trials/scheduler.h"

#include "server/controller/core/host.h"
#include "server/controller/trials/jobs.h"
#include "server/controller/trials/launch.h"
#include "server/controller/trials/pacing.h"
#include "server/controller/trials/results.h"

// An experiment's oldest pending trial that this pass has not dealt with.
typedef struct {
    Experiment *experiment;
    const MapEntry *next;
} Queue;

static void wait_for(Trial *trial, Lack lack, const char *message) {
    trial_set_state(trial, TRIAL_PENDING, message);
    trial->lack = lack;
}

// Every finished trial brings a pass over all pending ones, so most of them have to cost next to nothing.
static bool can_be_passed_over(const Trial *trial, bool gpus_reserved) {
    return trial->attempt || (trial->lack == LACK_SLOT && host_is_full(trial->experiment->state)) ||
           (trial->lack == LACK_GPUS && gpus_reserved) || trial->lack == LACK_DOCUMENT;
}

static bool is_paused(Queue *queue) {
    if (pacing_allows_start(queue->experiment))
        return false;
    for (; queue->next; queue->next = queue->next->newer) {
        Trial *trial = queue->next->value;
        if (!trial->attempt && !trial->row.message)
            wait_for(trial, LACK_NOTHING,
                     queue->experiment->pacing.blocked_starts
                         ? "Waiting, because another trial could not start"
                         : "Waiting a moment, because the latest trials all failed at once");
    }
    return true;
}

// Moves the queue to a trial that is prepared and could start, failing or passing over the others on the way.
static Trial *peek(Queue *queue, bool gpus_reserved) {
    while (queue->next && !is_paused(queue)) {
        Trial *trial = queue->next->value;
        Error error;
        bool passed_over = can_be_passed_over(trial, gpus_reserved);
        if (!passed_over && launch_prepare(trial, &error))
            return trial;
        queue->next = queue->next->newer;
        if (passed_over)
            continue;
        if (error.code == ERROR_UNAVAILABLE)
            wait_for(trial, LACK_DOCUMENT, error.message);
        else
            trial_finish(trial, TRIAL_FAILED, OUTCOME_ABANDONED, error.message);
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

// Starts the trial, has it wait or fails it. `gpus_reserved` is set by the first trial that waits for GPUs.
static void place_here(Trial *trial, bool *gpus_reserved) {
    json_auto_t *gpus = NULL;
    AUTO_FREE char *why = NULL;
    Room room = host_find_room(trial->experiment->state, &trial->launch, *gpus_reserved, &gpus, &why);
    *gpus_reserved |= room == ROOM_NO_GPU;
    if (room == ROOM_FOUND)
        job_begin(trial, gpus);
    else if (room == ROOM_NEVER)
        trial_finish(trial, TRIAL_FAILED, OUTCOME_ABANDONED, why);
    else
        wait_for(trial, room == ROOM_NO_SLOT ? LACK_SLOT : room == ROOM_NO_GPU ? LACK_GPUS : LACK_NOTHING, why);
}

static void place(Trial *trial, bool *gpus_reserved) {
    Experiment *experiment = trial->experiment;
    if (experiment_budget_left(experiment, experiment->attempts) <= 0)
        wait_for(trial, LACK_NOTHING, "Waiting for a larger budget, since maxTrialCount was lowered");
    else if ((int64_t)experiment->attempts >= experiment->spec->parallel_trials)
        wait_for(trial, LACK_NOTHING, "Waiting for another trial to finish, since parallelTrialCount was lowered");
    else if (experiment->spec->runner->on_this_host)
        place_here(trial, gpus_reserved);
    else
        job_begin(trial, NULL);
}

void scheduler_reconsider(Experiment *experiment) {
    pacing_reset(experiment);
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        trial->lowered = false; // an attempt starts with the values of that moment
        trial->lack = LACK_NOTHING;
    }
    experiment_touch(experiment);
}

void schedule(State *state) {
    state->schedule_needed = false;
    ARRAY(Queue) queues = {0};
    map_each (entry, &state->experiments) {
        Experiment *experiment = entry->value;
        if (experiment->spec->runner->hands_out || experiment->trials.count == experiment->attempts)
            continue;
        if (experiment_is_open(experiment))
            array_push(&queues, {experiment, experiment->trials.oldest});
    }
    for (bool gpus_reserved = false;;) {
        Queue *first = NULL;
        array_each (queue, &queues)
            if (peek(queue, gpus_reserved) && (!first || goes_before(queue->next->value, first->next->value)))
                first = queue;
        if (!first)
            break;
        Trial *trial = first->next->value;
        first->next = first->next->newer;
        place(trial, &gpus_reserved);
    }
    array_free(&queues);
}
