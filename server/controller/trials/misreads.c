#include "server/controller/trials/misreads.h"

#include <math.h>

#include "base/text.h"

#define UNITS_ADVICE "Numbers are compared as printed, so print one unit, and invalidate the trials that differ"

static void add_doubt(Experiment *experiment, TrialRow *row, const char *kind, const char *metric, const char *doubt) {
    AUTO_FREE char *topic = text_format("%s of %s", kind, metric), *before = TAKE(row->message);
    experiment_warn(experiment, topic, "Trial %s %s", row->name, doubt);
    row->message = text_format("%s. It %s", before ?: "Trial has succeeded", doubt);
}

static char *describe_unit(Unit unit) {
    return *unit.text ? text_format("in %s", unit.text) : text_copy("without a unit");
}

static void note_units(json_t *units, const ExperimentSpec *spec, const Summary *summaries, const char *trial) {
    for (size_t i = 0; i < spec->metric_count; i++)
        if (!isnan(summaries[i].min) && !json_object_get(units, spec->metric_names[i]))
            json_object_set_new(units, spec->metric_names[i],
                                json_pack("{s:s, s:s}", "unit", summaries[i].unit.text, "trial", trial));
}

// After a restart, the best trial stands for the earlier ones.
static json_t *recall_units(const Experiment *experiment, const ExperimentSpec *spec) {
    json_t *units = json_object();
    AUTO_TRIAL TrialRow best = {0};
    if (experiment->progress.best_trial &&
        store_get_trial(experiment->state->store, experiment->progress.best_trial, &best) &&
        best.origin == ORIGIN_RUN) {
        Summary *summaries = summaries_load(spec, best.observation);
        note_units(units, spec, summaries, best.name);
        summaries_free(spec, summaries);
    }
    return units;
}

static void compare_units(Experiment *experiment, TrialRow *row, const char *metric, const Summary *summary) {
    const json_t *usual = json_object_get(experiment->units, metric);
    bool mixes = !units_equal(summary->unit, summary->last_unit);
    Unit other = mixes ? summary->last_unit : unit_from_text(doc_text(usual, "unit"));
    if (isnan(summary->min) || units_equal(summary->unit, other))
        return;
    AUTO_FREE char *own = describe_unit(summary->unit), *others = describe_unit(other);
    AUTO_FREE char *doubt = mixes ? text_format("printed %s both %s and %s. " UNITS_ADVICE, metric, own, others)
                                  : text_format("printed %s %s, but trial %s printed it %s. " UNITS_ADVICE, metric, own,
                                                doc_text(usual, "trial"), others);
    add_doubt(experiment, row, "units", metric, doubt);
}

static void check_redraws(Experiment *experiment, TrialRow *row, const char *metric, const Summary *summary) {
    if (!summary->best_is_overdrawn)
        return;
    AUTO_FREE char *doubt = text_format(
        "has its best %s from a progress bar that drew over it at once. If that is a running mean, a lucky batch "
        "counts: give %s the strategy latest in objective.metricStrategies, or print it on a line of its own",
        metric, metric);
    add_doubt(experiment, row, "redraws", metric, doubt);
}

void misreads_review(Experiment *experiment, const ExperimentSpec *spec, const Summary *summaries, TrialRow *row) {
    if (!experiment->units)
        experiment->units = recall_units(experiment, spec);
    note_units(experiment->units, spec, summaries, row->name);
    for (size_t i = 0; i < spec->metric_count; i++) {
        compare_units(experiment, row, spec->metric_names[i], &summaries[i]);
        check_redraws(experiment, row, spec->metric_names[i], &summaries[i]);
    }
}
