#include "server/controller/experiments/warm_start.h"

#include "base/log.h"
#include "base/text.h"
#include "server/controller/experiments/past_trials.h"
#include "server/spec/points.h"
#include "server/values/ranking.h"

enum { MOST_TRIALS = 10000 }; // the newest of each experiment

bool warm_start_plan(Store *store, const ExperimentSpec *spec, json_t **plan, Error *error) {
    json_auto_t *sources = json_array();
    json_t *name;
    size_t i;
    json_array_foreach (doc_get(spec->manifest, "spec.warmStart.experiments"), i, name) {
        AUTO_EXPERIMENT ExperimentRow row = {0};
        AUTO_PROGRESS ProgressRow progress = {0};
        if (!store_get_experiment(store, store_experiment_id(store, spec->namespace, json_string_value(name)), &row,
                                  &progress)) {
            AUTO_FREE char *field = text_format("spec.warmStart.experiments[%zu]", i);
            return error_invalid(error, field, "there is no experiment \"%s\" in namespace \"%s\"",
                                 json_string_value(name), spec->namespace);
        }
        bool all = progress.numbered <= MOST_TRIALS;
        json_array_append_new(sources,
                              json_pack("{s:s, s:i, s:I, s:I, s:I, s:o*}", "experiment", row.name, "used", 0, "id",
                                        (json_int_t)row.id, "next", (json_int_t)(all ? 0 : progress.numbered), "end",
                                        (json_int_t)progress.numbered, "fitting", all ? NULL : json_integer(0)));
    }
    *plan = json_array_size(sources) ? json_incref(sources) : NULL;
    return true;
}

static int64_t add_to(json_t *source, const char *counter, int64_t amount) {
    int64_t sum = doc_integer(source, counter, 0) + amount;
    json_object_set_new(source, counter, json_integer(sum));
    return sum;
}

// Fills `point` if the other experiment's trial has a result, and lies in our space.
static bool fits(const ExperimentSpec *spec, const TrialRow *row, double *point) {
    if (!row->result || row->outcome == OUTCOME_ABANDONED)
        return false;
    json_auto_t *ours = json_object();
    for (size_t i = 0; i < spec->space.count; i++)
        json_object_set(ours, spec->space.parameters[i].name,
                        json_object_get(row->parameters, spec->space.parameters[i].name));
    return point_read(spec, ours, point, &(Error){0});
}

static void copy_trial(Experiment *experiment, const TrialRow *theirs, const double *point) {
    const ExperimentSpec *spec = experiment->spec;
    Summary *summaries = summaries_load(spec, theirs->observation);
    // Where the objective has another name, the other experiment's own one takes its place.
    if (theirs->losses.data && !summaries[0].count)
        summaries_add(spec, summaries, &(Measurement){.value = objective_flip(spec, *(double *)theirs->losses.data)});
    AUTO_TRIAL TrialRow ours = past_trial_make(spec, ORIGIN_WARM_START, point, summaries);
    ours.outcome = theirs->outcome;
    past_trial_add(experiment, &ours);
    summaries_free(spec, summaries);
}

static void take_step(Experiment *experiment, json_t *source) {
    AUTO_FREE double *point = NEW_ARRAY(double, experiment->spec->space.count);
    AUTO_TRIAL TrialRow row = {0};
    bool backwards = doc_get(source, "fitting");
    int64_t number = backwards ? add_to(source, "next", -1) : add_to(source, "next", 1) - 1;
    bool fit = store_get_numbered_trial(experiment->state->store, doc_integer(source, "id", 0), number, &row) &&
               fits(experiment->spec, &row, point);
    if (backwards && (add_to(source, "fitting", fit) == MOST_TRIALS || !number))
        json_object_del(source, "fitting");
    if (!backwards && fit) {
        copy_trial(experiment, &row, point);
        add_to(source, "used", 1);
    }
}

// False if the time is up first.
static bool copy_from(Experiment *experiment, json_t *source, Micros deadline) {
    experiment_changed(experiment);
    while (doc_get(source, "fitting") || doc_integer(source, "next", 0) < doc_integer(source, "end", 0)) {
        if (clock_steady() > deadline)
            return false;
        take_step(experiment, source);
    }
    for (const char *const *key = (const char *const[]){"id", "next", "end", NULL}; *key; key++)
        json_object_del(source, *key);
    long long used = doc_integer(source, "used", 0);
    log_write(used ? LOG_INFO : LOG_WARNING, experiment->row.name, "warm start: %lld trials of %s fit this space", used,
              doc_text(source, "experiment"));
    return true;
}

bool warm_start_advance(Experiment *experiment) {
    Micros deadline = clock_steady() + TIME_SLICE;
    json_t *source;
    size_t i;
    json_array_foreach (experiment->progress.warm_start, i, source) {
        if (doc_get(source, "id") && !copy_from(experiment, source, deadline)) {
            experiment_wake_in(experiment, 0);
            return false;
        }
    }
    return true;
}

bool warm_start_reads_from(const Experiment *source) {
    map_each (entry, &source->state->experiments) {
        const Experiment *reader = entry->value;
        json_t *named;
        size_t i;
        json_array_foreach (reader->progress.warm_start, i, named)
            if (!reader->row.deleted && doc_integer(named, "id", 0) == source->row.id)
                return true;
    }
    return false;
}
