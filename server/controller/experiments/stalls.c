#include "server/controller/experiments/stalls.h"

#include <sys/param.h>

#include "server/controller/core/notifications.h"
#include "server/controller/core/trial.h"

#define PATIENCE_WITH_A_FAULT (30 * SECOND)
#define SHORTEST_REAL_RUN (5 * SECOND) // a trial that cannot start is Running for a moment at each try

// As against a queue, a slow algorithm or a person who asks and tells, which pass by themselves.
static bool needs_mending(const Experiment *experiment) {
    if (experiment->spec->runner->hands_out)
        return doc_get(experiment->spec->manifest, "spec.trialTemplate");
    if (experiment->trials.count)
        return experiment->pacing.blocked_starts || ((Trial *)experiment->trials.oldest->value)->lack == LACK_DOCUMENT;
    return !experiment_can_read_template(experiment, &(Error){0});
}

static void set_stalled(Experiment *experiment, bool stalled) {
    if (experiment->progress.stalled != stalled)
        experiment_changed(experiment);
    experiment->progress.stalled = stalled;
}

void stalls_check(Experiment *experiment) {
    ProgressRow *progress = &experiment->progress;
    Activity *activity = &experiment->activity;
    Micros now = clock_steady();
    if (!doc_get(experiment->spec->manifest, "spec.notify") || !experiment_is_open(experiment)) {
        *activity = (Activity){0};
        if (progress->completion_time || experiment->spec->suspend)
            set_stalled(experiment, false);
        return;
    }
    bool running = progress->counts[TRIAL_RUNNING];
    bool worked =
        activity->last_work && (progress->results != activity->results ||
                                (activity->running_since && now - activity->running_since >= SHORTEST_REAL_RUN));
    if (worked)
        set_stalled(experiment, false);
    *activity = (Activity){.last_work = worked || !activity->last_work ? now : activity->last_work,
                           .running_since = running ? activity->running_since ?: now : 0,
                           .results = progress->results};
    if (running || progress->stalled)
        return;
    Micros patience = doc_integer(experiment->state->config->document, "notify.stalledSeconds", 0) * SECOND;
    Micros left =
        activity->last_work + (needs_mending(experiment) ? MIN(patience, PATIENCE_WITH_A_FAULT) : patience) - now;
    if (left > 0) {
        experiment_wake_in(experiment, left);
        return;
    }
    set_stalled(experiment, true);
    const json_t *state = json_array_get(progress->conditions, json_array_size(progress->conditions) - 1);
    notifications_raise(experiment, EVENT_STALLED, NULL, doc_text(state, "message"));
}
