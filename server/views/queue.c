#include "server/views/queue.h"

#include <inttypes.h>

#include "base/text.h"
#include "server/spec/stored_points.h"
#include "server/values/ranking.h"
#include "server/views/snapshot.h"

const char *queue_refusal(const Subject *subject) {
    const ExperimentSpec *spec = subject->spec;
    if (!subject->progress->completion_time)
        return NULL;
    if (spec->resume_policy == RESUME_NEVER)
        return "it has ended and its resumePolicy is Never";
    return subject->progress->best_loss <= objective_flip(spec, spec->goal) ? "it has reached its goal" : NULL;
}

char *queue_outlook(const Subject *subject, int64_t ahead) {
    const ExperimentSpec *spec = subject->spec;
    const ProgressRow *progress = subject->progress;
    if (queue_refusal(subject))
        return text_format("never, because the experiment runs no more trials: %s", queue_refusal(subject));
    const json_t *ending = json_array_get(progress->conditions, json_array_size(progress->conditions) - 1);
    const char *obstacles[4] = {0}, **next = obstacles;
    if (spec->max_trials >= 0 && progress_trial_total(progress) + ahead >= spec->max_trials)
        *next++ = "spec.maxTrialCount is raised, since the budget is used up";
    if (progress->completion_time && !text_equal(doc_text(ending, "reason"), "ExperimentMaxTrialsReached"))
        *next++ = "the limit that ended the experiment is raised";
    if (spec->suspend)
        *next++ = "the experiment is resumed";
    AUTO_FREE char *conditions = text_join(obstacles, ", and ");
    if (next > obstacles)
        return text_format("once %s", conditions);
    return ahead ? text_format("after %" PRId64 " other waiting point%s", ahead, ahead == 1 ? "" : "s")
                 : text_copy("next");
}

static json_t *list_points(Store *store, const Subject *subject, int64_t most) {
    json_t *items = json_array();
    AUTO_ROWS Rows rows = store_queued_points(store, subject->row->id);
    AUTO_QUEUED_POINT QueuedPointRow row = {0};
    for (int64_t ahead = 0; (!most || ahead < most) && rows_next(&rows, &row); ahead++) {
        AUTO_FREE char *outlook = queue_outlook(subject, ahead);
        json_array_append_new(items, json_pack("{s:I, s:o, s:s+}", "id", (json_int_t)row.id, "parameterAssignments",
                                               stored_point_assignments(subject->spec, row.parameters), "message",
                                               "runs ", outlook));
    }
    return json_pack("{s:o}", "items", items);
}

json_t *views_queue(Views *views, const char *namespace, const char *experiment, int64_t most, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    return snapshot_finish(&snapshot, subject ? list_points(snapshot.store, subject, most) : NULL);
}
