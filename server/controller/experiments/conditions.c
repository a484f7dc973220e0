#include "server/controller/experiments/conditions.h"

#include "base/text.h"
#include "server/controller/core/trial.h"
#include "server/views/objects.h"

json_t *conditions_new(void) {
    return json_pack("[o]",
                     object_new_condition("Created", true, "ExperimentCreated", "Experiment is created", clock_now()));
}

static json_t *find_condition(const Experiment *experiment, const char *type, size_t *at) {
    json_t *condition;
    for (*at = 0; (condition = json_array_get(experiment->progress.conditions, *at)); ++*at)
        if (text_equal(doc_text(condition, "type"), type))
            return condition;
    return NULL;
}

void condition_remove(Experiment *experiment, const char *type) {
    size_t at;
    if (find_condition(experiment, type, &at))
        json_array_remove(experiment->progress.conditions, at);
}

// A condition that changes moves to the end. Replies share conditions, so one is replaced, never edited.
void condition_set(Experiment *experiment, const char *type, bool holds, const char *reason, const char *message) {
    size_t at;
    json_t *old = find_condition(experiment, type, &at);
    bool same_status = old && text_equal(doc_text(old, "status"), holds ? "True" : "False");
    if (same_status && text_equal(doc_text(old, "reason"), reason) && text_equal(doc_text(old, "message"), message))
        return;
    json_t *condition = object_new_condition(type, holds, reason, message, clock_now());
    if (same_status)
        json_object_set(condition, "lastTransitionTime", json_object_get(old, "lastTransitionTime"));
    condition_remove(experiment, type);
    json_array_append_new(experiment->progress.conditions, condition);
    experiment_changed(experiment);
}

const char *condition_reason(const Experiment *experiment, const char *type) {
    return doc_text(find_condition(experiment, type, &(size_t){0}), "reason");
}

static char *worker_wanted(const Experiment *experiment, const Trial *oldest) {
    if (!doc_get(experiment->spec->manifest, "spec.trialTemplate"))
        return text_copy("Experiment waits for a worker to ask for a trial");
    if (oldest && oldest->lack == LACK_DOCUMENT)
        return text_format("Experiment waits for trial %s. %s", oldest->row.name, oldest->row.message);
    bool usual = text_equal(experiment->row.namespace, "default");
    const char *more = oldest ? oldest->row.message : NULL;
    return text_format(
        "Experiment waits for a worker: start one, in the folder with the code, with `trimpot worker %s%s%s`%s%s",
        experiment->row.name, usual ? "" : " -n ", usual ? "" : experiment->row.namespace,
        more ? ". Its next trial: " : "", more ?: "");
}

static char *what_it_waits_for(const Experiment *experiment) {
    const Trial *oldest = experiment->trials.count ? experiment->trials.oldest->value : NULL;
    if (experiment->progress.review)
        return text_copy("Experiment goes through its earlier trials again");
    if (experiment->progress.counts[TRIAL_RUNNING])
        return NULL;
    if (!experiment_is_open(experiment))
        return text_copy("Experiment waits for `trimpot serve`, or for `trimpot run` with its manifest");
    if (experiment->spec->runner->hands_out)
        return worker_wanted(experiment, oldest);
    if (oldest)
        return oldest->row.message
                   ? text_format("Experiment waits for trial %s. %s", oldest->row.name, oldest->row.message)
                   : NULL;
    Error error;
    if (!experiment_can_read_template(experiment, &error))
        return text_format("Experiment waits for its trial template: %s", error.message);
    return text_copy("Experiment waits for the algorithm's next point");
}

void conditions_describe(Experiment *experiment) {
    if (experiment->progress.completion_time)
        return;
    if (experiment->spec->suspend) {
        condition_set(experiment, "Running", false, "ExperimentSuspended",
                      "Experiment is suspended: it starts no trials until it is resumed");
        return;
    }
    AUTO_FREE char *waiting = what_it_waits_for(experiment);
    condition_set(experiment, "Running", true, "ExperimentRunning", waiting ? waiting : "Experiment is running");
}
