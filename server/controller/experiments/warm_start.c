#include "server/controller/experiments/warm_start.h"

#include "base/log.h"
#include "base/text.h"
#include "server/controller/core/review_plan.h"
#include "server/controller/experiments/past_trials.h"
#include "server/spec/parameters.h"
#include "server/spec/placement.h"
#include "server/values/ranking.h"

enum { MOST_TRIALS = 10000 }; // the newest of each experiment

static const json_t *names_in(const ExperimentSpec *spec) {
    return spec ? doc_get(spec->manifest, "spec.warmStart.experiments") : NULL;
}

static bool is_named(const ExperimentSpec *spec, const char *name) {
    for (size_t i = 0; i < json_array_size(names_in(spec)); i++)
        if (text_equal(json_string_value(json_array_get(names_in(spec), i)), name))
            return true;
    return false;
}

bool warm_start_check(Store *store, const ExperimentSpec *spec, const ExperimentSpec *before, Error *error) {
    for (size_t i = 0; i < json_array_size(names_in(spec)); i++) {
        const char *name = json_string_value(json_array_get(names_in(spec), i));
        AUTO_FREE char *field = text_format("spec.warmStart.experiments[%zu]", i);
        if (!is_named(before, name) && !store_experiment_id(store, spec->namespace, name))
            return error_invalid(error, field, "there is no experiment \"%s\" in namespace \"%s\"", name,
                                 spec->namespace);
    }
    return true;
}

// NULL if there is no such experiment.
static json_t *plan_source(Store *store, const ExperimentSpec *spec, const char *name) {
    AUTO_EXPERIMENT ExperimentRow row = {0};
    AUTO_PROGRESS ProgressRow progress = {0};
    if (!store_get_experiment(store, store_experiment_id(store, spec->namespace, name), &row, &progress))
        return NULL;
    bool all = progress.numbered <= MOST_TRIALS;
    return json_pack("{s:s, s:i, s:{}, s:I, s:I, s:I, s:o*, s:o}", "experiment", row.name, "used", 0, "unused", "id",
                     (json_int_t)row.id, "next", (json_int_t)(all ? 0 : progress.numbered), "end",
                     (json_int_t)progress.numbered, "fitting", all ? NULL : json_integer(0), "defaults",
                     parameters_defaults(doc_get(row.manifest, "spec.parameters")));
}

json_t *warm_start_plan(Store *store, const ExperimentSpec *spec) {
    json_t *plan = names_in(spec) ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(names_in(spec)); i++)
        json_array_append_new(plan, plan_source(store, spec, json_string_value(json_array_get(names_in(spec), i))));
    return plan;
}

static void drop_copies(Experiment *experiment, int64_t first, int64_t end) {
    review_plan_mark(experiment, json_pack("{s:b, s:I, s:I, s:{}}", "warmStart", true, "first", (json_int_t)first,
                                           "end", (json_int_t)end, "invalidated"));
}

void warm_start_follow_edit(Experiment *experiment, const ExperimentSpec *before) {
    const ExperimentSpec *spec = experiment->spec;
    Store *store = experiment->state->store;
    json_auto_t *old = TAKE(experiment->progress.warm_start), *plan = json_array();
    state_save(experiment->state);
    json_t *source;
    size_t i;
    json_array_foreach (old, i, source) {
        int64_t first = doc_integer(source, "first", 0), used = doc_integer(source, "used", 0);
        if (is_named(spec, doc_text(source, "experiment")))
            json_array_append_new(plan, (used ? NULL : plan_source(store, spec, doc_text(source, "experiment")))
                                            ?: json_incref(source));
        else if (used)
            drop_copies(experiment, first, first + used);
    }
    if (!old && names_in(before) && !names_in(spec)) // data format 1 did not note which trial came from where
        drop_copies(experiment, 0, experiment->progress.numbered);
    json_array_foreach (names_in(spec), i, source)
        if (!is_named(before, json_string_value(source)))
            json_array_append_new(plan, plan_source(store, spec, json_string_value(source)));
    experiment->progress.warm_start = json_array_size(plan) ? json_incref(plan) : NULL;
}

static int64_t add_to(json_t *source, const char *counter, int64_t amount) {
    int64_t sum = json_integer_value(json_object_get(source, counter)) + amount;
    json_object_set_new(source, counter, json_integer(sum));
    return sum;
}

// Our stored point for the other experiment's trial; or NULL, and *why it is of no use.
static json_t *translate(Placement *placement, const json_t *source, const TrialRow *row, char **why) {
    if (row->invalidated || !row->result || row->outcome == OUTCOME_ABANDONED) {
        *why = text_copy(row->invalidated ? "they are invalidated"
                         : row->result    ? "they have no result"
                                          : "they have not finished");
        return NULL;
    }
    json_auto_t *ours = placement_own_values(placement, row->parameters),
                *all = placement_own_values(placement, doc_get(source, "defaults"));
    json_object_update(all, ours);
    Error error;
    json_t *point = json_object_size(all) > json_object_size(ours) ? placement_read(placement, all, &error) : NULL;
    if (point || (point = placement_read(placement, ours, &error)))
        return point;
    *why = !*error.field                       ? text_copy("they break a condition of spec.where")
           : json_object_get(all, error.field) ? text_format("their %s is outside this space", error.field)
                                               : text_format("they lack %s, which has no default", error.field);
    return NULL;
}

static void copy_trial(Experiment *experiment, const TrialRow *theirs, json_t *point) {
    const ExperimentSpec *spec = experiment->spec;
    Summary *summaries = summaries_load(spec, theirs->observation);
    // Where the objective has another name, the other experiment's own one takes its place.
    if (theirs->losses.data && !summaries[0].count)
        summaries_add(spec, summaries, &(Measurement){.value = objective_flip(spec, *(double *)theirs->losses.data)});
    AUTO_TRIAL TrialRow ours = {.origin = ORIGIN_WARM_START,
                                .state = TRIAL_SUCCEEDED,
                                .outcome = theirs->outcome,
                                .parameters = json_incref(point)};
    past_trial_add(experiment, &ours, summaries);
    summaries_free(spec, summaries);
}

static void take_step(Experiment *experiment, Placement *placement, json_t *source) {
    AUTO_TRIAL TrialRow row = {0};
    AUTO_FREE char *why = NULL;
    bool backwards = doc_get(source, "fitting");
    int64_t number = backwards ? add_to(source, "next", -1) : add_to(source, "next", 1) - 1;
    bool exists = store_get_numbered_trial(experiment->state->store, doc_integer(source, "id", 0), number, &row) &&
                  row.origin != ORIGIN_WITHDRAWN;
    json_auto_t *point = exists ? translate(placement, source, &row, &why) : NULL;
    if (backwards && (add_to(source, "fitting", point != NULL) == MOST_TRIALS || !number)) {
        json_object_del(source, "fitting");
        if (number)
            add_to(doc_get(source, "unused"), "they are older than the 10,000 that are taken", number);
    } else if (!backwards && point) {
        if (add_to(source, "used", 1) == 1)
            add_to(source, "first", experiment->progress.numbered);
        copy_trial(experiment, &row, point);
    } else if (!backwards && why) {
        add_to(doc_get(source, "unused"), why, 1);
    }
}

// False if the time is up first.
static bool copy_from(Experiment *experiment, json_t *source, Micros deadline) {
    AUTO_PLACEMENT Placement placement = placement_make(experiment->spec);
    experiment_changed(experiment);
    while (doc_get(source, "fitting") || doc_integer(source, "next", 0) < doc_integer(source, "end", 0)) {
        if (clock_steady() > deadline)
            return false;
        take_step(experiment, &placement, source);
    }
    for (const char *const *key = (const char *const[]){"id", "next", "end", "defaults", NULL}; *key; key++)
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
