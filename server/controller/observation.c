#include "server/controller/observation.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"

static const char UNAVAILABLE[] = "unavailable";

static double stored_number(const json_t *entry, const char *key) {
    double value;
    const char *text = doc_text(entry, key);
    return text && number_parse(text, &value) ? value : NAN;
}

Summary *summaries_load(const ExperimentSpec *spec, const json_t *observation) {
    Summary *summaries = NEW_ARRAY(Summary, spec->metric_count);
    for (size_t i = 0; i < spec->metric_count; i++) {
        const json_t *entry = json_object_get(observation, spec->metric_names[i]);
        summaries[i] = (Summary){.count = doc_integer(entry, "count", 0),
                                 .min = stored_number(entry, "min"),
                                 .max = stored_number(entry, "max"),
                                 .latest = stored_number(entry, "latest"),
                                 .text = text_copy(doc_text(entry, "text")),
                                 .latest_time = doc_integer(entry, "time", 0)};
    }
    return summaries;
}

void summaries_free(const ExperimentSpec *spec, Summary *summaries) {
    for (size_t i = 0; summaries && i < spec->metric_count; i++)
        free(summaries[i].text);
    free(summaries);
}

void summary_add(Summary *summary, const MetricPoint *point) {
    if (isfinite(point->value)) {
        summary->min = fmin(summary->min, point->value);
        summary->max = fmax(summary->max, point->value);
    }
    if (!summary->count++ || point->time >= summary->latest_time) {
        summary->latest = point->value;
        summary->latest_time = point->time;
        text_assign(&summary->text, point->text);
    }
}

// Exact, like number_text, but without its search for the shortest form: every report stores three.
static NumberText stored_text(double value) {
    if (!isfinite(value))
        return number_text(value);
    NumberText number;
    snprintf(number.text, sizeof number.text, "%.*g", DBL_DECIMAL_DIG, value);
    return number;
}

json_t *summaries_store(const ExperimentSpec *spec, const Summary *summaries) {
    json_auto_t *observation = json_object();
    for (size_t i = 0; i < spec->metric_count; i++) {
        const Summary *summary = &summaries[i];
        if (summary->count)
            json_object_set_new(observation, spec->metric_names[i],
                                json_pack("{s:I, s:s, s:s, s:s, s:s*, s:I}", "count", (json_int_t)summary->count, "min",
                                          stored_text(summary->min).text, "max", stored_text(summary->max).text,
                                          "latest", stored_text(summary->latest).text, "text", summary->text, "time",
                                          (json_int_t)summary->latest_time));
    }
    return json_object_size(observation) ? json_incref(observation) : NULL;
}

// Without a finite value, an extreme shows the latest one, unless that is text.
static json_t *show_extreme(const Summary *summary, double extreme) {
    if (isnan(extreme) && (!summary->count || summary->text))
        return json_string(UNAVAILABLE);
    return json_string(number_text(isnan(extreme) ? summary->latest : extreme).text);
}

json_t *summaries_show(const ExperimentSpec *spec, const Summary *summaries) {
    json_t *metrics = json_array();
    for (size_t i = 0; i < spec->metric_count; i++) {
        const Summary *summary = &summaries[i];
        json_t *latest = summary->text ? json_string(summary->text) : show_extreme(summary, NAN);
        json_array_append_new(metrics, json_pack("{s:s, s:o, s:o, s:o}", "name", spec->metric_names[i], "min",
                                                 show_extreme(summary, summary->min), "max",
                                                 show_extreme(summary, summary->max), "latest", latest));
    }
    return json_pack("{s:o}", "metrics", metrics);
}

double summaries_value(const ExperimentSpec *spec, const Summary *summaries, size_t metric) {
    const Summary *summary = &summaries[metric];
    if (spec->strategies[metric] == STRATEGY_LATEST || isnan(summary->min))
        return summary->latest;
    return spec->strategies[metric] == STRATEGY_MIN ? summary->min : summary->max;
}

bool trial_is_feasible(const ExperimentSpec *spec, const TrialRow *row) {
    const double *violations = (const double *)row->losses.data + spec->problem.objective_count;
    for (size_t i = 0; i < spec->problem.constraint_count; i++)
        if (!(violations[i] <= 0))
            return false;
    return true;
}

void summaries_score(const ExperimentSpec *spec, const Summary *summaries, TrialRow *row) {
    size_t objectives = spec->problem.objective_count, count = objectives + spec->problem.constraint_count;
    double *losses = NEW_ARRAY(double, count);
    for (size_t i = 0; i < objectives; i++) {
        double value = summaries_value(spec, summaries, spec->objectives[i].metric);
        losses[i] = spec->objectives[i].maximize ? -value : value;
    }
    for (size_t i = objectives; i < count; i++) {
        const Constraint *constraint = &spec->constraints[i - objectives];
        double value = summaries_value(spec, summaries, constraint->metric);
        losses[i] = isfinite(value) ? fmax(constraint->min - value, value - constraint->max) : NAN;
    }
    row->losses = (Bytes){losses, count * sizeof *losses};
    row->loss = isfinite(losses[0]) && trial_is_feasible(spec, row) ? losses[0] : NAN;
}

double objective_flip(const ExperimentSpec *spec, double value) {
    return spec->objectives[0].maximize ? -value : value;
}
