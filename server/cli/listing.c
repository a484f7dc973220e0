#include "server/cli/listing.h"

#include "base/text.h"
#include "server/cli/summary.h"

typedef struct {
    const Listing *listing;
    json_t *cells;
} Row;

static void add(Row *row, const char *heading, const char *text) {
    json_array_append_new(row->cells, json_pack("[oo]", doc_string(heading), doc_string(text ? text : "-")));
}

static void add_owned(Row *row, const char *heading, char *text) {
    add(row, heading, text);
    free(text);
}

static char *value_text(const Row *row, const char *value) {
    return row->listing->wide ? text_copy(value) : summary_value(value);
}

static void add_count(Row *row, const char *heading, const json_t *object, const char *path) {
    add_owned(row, heading, text_format("%ld", doc_integer(object, path, 0)));
}

// For where objectives and parameters differ from row to row.
static void add_result(Row *row, const char *heading, const json_t *objective, const json_t *object,
                       const json_t *assignments) {
    AUTO_FREE char *value = metric_value(object, doc_text(objective, "objectiveMetricName"));
    AUTO_FREE char *shown = value_text(row, value);
    add_owned(row, heading, value ? text_format("%s=%s", doc_text(objective, "objectiveMetricName"), shown) : NULL);
    add_owned(row, "PARAMETERS", summary_assignments(assignments, row->listing->wide));
}

static void add_experiment(Row *row, const json_t *experiment) {
    int64_t pending = doc_integer(experiment, "status.trialsPending", 0);
    int64_t done =
        doc_integer(experiment, "status.trials", 0) - doc_integer(experiment, "status.trialsRunning", 0) - pending;
    int64_t most = doc_integer(experiment, "spec.maxTrialCount", 0);
    const json_t *best = doc_get(experiment, "status.currentOptimalTrial");
    add(row, "STATE", object_state(experiment));
    add_owned(row, "TRIALS", most ? text_format("%ld/%ld", done, most) : text_format("%ld", done));
    add_count(row, "RUNNING", experiment, "status.trialsRunning");
    add_count(row, "FAILED", experiment, "status.trialsFailed");
    add_count(row, "NO-METRICS", experiment, "status.trialMetricsUnavailable");
    add_result(row, "BEST", doc_get(experiment, "spec.objective"), experiment, doc_get(best, "parameterAssignments"));
}

static bool is_optimal(const json_t *experiment, const char *trial) {
    size_t i;
    json_t *name;
    json_array_foreach (doc_get(experiment, "status.paretoTrialList"), i, name)
        if (text_equal(json_string_value(name), trial))
            return true;
    return text_equal(experiment_best_trial(experiment), trial);
}

static void add_trial(Row *row, const json_t *trial) {
    const json_t *experiment = row->listing->experiment;
    const json_t *assignments = doc_get(trial, "spec.parameterAssignments");
    const char *remark = is_optimal(experiment, object_address(trial).name) ? " (best)"
                         : doc_get(trial, "status.invalidated")             ? " (invalidated)"
                         : json_is_false(doc_get(trial, "status.feasible")) ? " (infeasible)"
                                                                            : "";
    add_owned(row, "STATE", text_format("%s%s", object_state(trial), remark));
    const json_t *parameters = doc_get(experiment, "spec.parameters");
    const json_t *objective = doc_get(experiment ? experiment : trial, "spec.objective");
    if (!parameters) {
        add_result(row, "OBJECTIVE", objective, trial, assignments);
        return;
    }
    json_auto_t *metrics = objective_metrics(objective);
    const char *name;
    json_t *entry;
    json_object_foreach (metrics, name, entry) {
        AUTO_FREE char *value = metric_value(trial, name);
        add_owned(row, name, value_text(row, value));
    }
    size_t i;
    json_array_foreach (parameters, i, entry) {
        name = doc_text(entry, "name");
        const char *value = named_entry_text(assignments, name, "value");
        add_owned(row, name, value_text(row, value || doc_get(entry, "when") ? value : doc_text(entry, "default")));
    }
}

static void add_provenance(Row *row, const json_t *trial) {
    const json_t *attempts = doc_get(trial, "status.attempts"),
                 *latest = json_array_get(attempts, json_array_size(attempts) - 1);
    const char *commit = doc_text(latest, "git.commit");
    add(row, "REVISION", doc_text(trial, "metadata.labels.trimpot/revision"));
    add(row, "HOST", doc_text(latest, "host"));
    add_owned(row, "COMMIT",
              commit ? text_format("%.12s%s", commit, json_is_true(doc_get(latest, "git.dirty")) ? "-dirty" : "")
                     : NULL);
}

static void add_keys(Row *row, const json_t *object) {
    Buffer keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach (doc_get(object, "data"), key, value)
        buffer_format(&keys, "%s%s", keys.length ? "," : "", key);
    add_owned(row, "KEYS", buffer_detach(&keys));
}

json_t *listing_row(const Listing *listing, const json_t *object, bool timed) {
    Row row = {listing, json_array()};
    Address address = object_address(object);
    if (listing->namespaces)
        add(&row, "NAMESPACE", address.namespace);
    add(&row, "NAME", address.name);
    if (address.kind == &kind_experiment) {
        add_experiment(&row, object);
    } else if (address.kind == &kind_trial) {
        add_trial(&row, object);
    } else if (address.kind == &kind_suggestion) {
        add(&row, "ALGORITHM", doc_text(object, "spec.algorithm.algorithmName"));
        add_count(&row, "SUGGESTED", object, "status.suggestionCount");
    } else {
        add_keys(&row, object);
    }
    Micros created = clock_now();
    clock_parse(doc_text(object, "metadata.creationTimestamp") ?: "", &created);
    if (timed && address.kind == &kind_trial && doc_get(listing->experiment, "spec.cost"))
        add_owned(&row, "COST", summary_cost(object));
    if (timed && address.kind == &kind_trial)
        add(&row, "DURATION", summary_duration(object).text);
    else if (timed)
        add(&row, "AGE", clock_duration_text(clock_now() - created).text);
    if (listing->wide && address.kind == &kind_trial)
        add_provenance(&row, object);
    if (listing->wide && doc_get(object, "status"))
        add(&row, "MESSAGE", doc_text(object_condition(object), "message"));
    return row.cells;
}
