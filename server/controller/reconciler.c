#include "server/controller/reconciler.h"

#include <sys/param.h>

#include "base/text.h"
#include "server/controller/asks.h"
#include "server/controller/experiments.h"
#include "server/controller/imports.h"
#include "server/controller/removal.h"
#include "server/controller/sampling.h"
#include "server/controller/tracker.h"
#include "server/controller/trials.h"
#include "store/documents.h"

int64_t reconcile_shortfall(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    if (!experiment_is_open(experiment))
        return 0;
    int64_t active = experiment->trials.count;
    int64_t room = MIN(spec->parallel_trials - active, experiment_budget_left(experiment, active));
    if (!spec->runner)
        room = MIN(room, asks_demand(experiment) - experiment->progress.counts[TRIAL_PENDING]);
    return MAX(room, 0);
}

bool reconcile_read_template(Experiment *experiment, char **text) {
    const json_t *source = doc_get(experiment->spec->manifest, "spec.trialTemplate.configMap");
    text_assign(&experiment->obstacle, NULL);
    if (!source || !experiment->spec->runner)
        return true;
    const char *namespace = doc_text(source, "configMapNamespace"), *name = doc_text(source, "configMapName");
    const char *key = doc_text(source, "templatePath");
    AUTO_DOCUMENT DocumentRow row = {0};
    store_find_document(experiment->state->store, RESOURCE_CONFIG_MAP, namespace, name, &row);
    *text = text_copy(json_string_value(json_object_get(doc_get(row.manifest, "data"), key)));
    if (!*text)
        experiment->obstacle =
            text_format("Experiment waits for its trial template: key %s of ConfigMap %s/%s", key, namespace, name);
    return *text;
}

static void top_up(Experiment *experiment) {
    ProgressRow *progress = &experiment->progress;
    AUTO_FREE char *template_text = NULL;
    if (!reconcile_shortfall(experiment) || !reconcile_read_template(experiment, &template_text))
        return;
    AUTO_QUEUED_POINT QueuedPointRow queued = {0};
    while (progress->queued && reconcile_shortfall(experiment) &&
           store_take_queued_point(experiment->state->store, experiment->row.id, &queued)) {
        progress->queued--;
        TrialSeed seed = {queued.point.data, {0}, queued.labels, queued.parent, queued.lapses, progress->results};
        trial_create(experiment, &seed, template_text);
    }
    sampling_request(experiment, reconcile_shortfall(experiment));
}

static void unload_if_settled(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    if (experiment && experiment->progress.settled && !experiment->changed && !sampling_is_busy(experiment))
        experiment_unload(experiment);
}

static void advance(Experiment *experiment) {
    tracker_check_end(experiment);
    // While the sampler works, it has the next trial numbers, so nothing else may add a trial.
    if (!sampling_is_busy(experiment)) {
        imports_apply(experiment);
        asks_serve(experiment, false);
        top_up(experiment);
        tracker_check_end(experiment);
    }
    asks_serve(experiment, !sampling_is_busy(experiment));
    tracker_describe(experiment);
    if (experiment->progress.completion_time && !experiment->trials.count) {
        if (!experiment->progress.settled)
            experiment_changed(experiment);
        experiment->progress.settled = true;
        state_after_commit(experiment->state, unload_if_settled, experiment->row.id);
    }
}

void reconcile(Experiment *experiment) {
    if (experiment->row.deleted)
        removal_advance(experiment);
    else
        advance(experiment);
    map_remove(&experiment->state->touched, ID_KEY(experiment->row.id));
}
