#include "server/values/summary.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"

enum { MOST_AHEAD = 1 << 20 };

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
                                 .latest_time = doc_integer(entry, "time", 0),
                                 .best_step = doc_integer(entry, "bestStep", 0),
                                 .at_best = stored_number(entry, "atBest"),
                                 .has_at_best = doc_text(entry, "atBest")};
        summaries[i].unit = unit_from_text(doc_text(entry, "unit"));
        summaries[i].last_unit = unit_from_text(doc_text(entry, "lastUnit") ?: doc_text(entry, "unit"));
        summaries[i].best_is_overdrawn = json_is_true(doc_get(entry, "overdrawn"));
        summaries[i].has_own_steps = json_object_get(entry, "step");
        summaries[i].step = doc_integer(entry, "step", summaries[i].count);
    }
    return summaries;
}

void summaries_free(const ExperimentSpec *spec, Summary *summaries) {
    for (size_t i = 0; summaries && i < spec->metric_count; i++) {
        free(summaries[i].text);
        array_free(&summaries[i].ahead);
    }
    free(summaries);
}

static int64_t step_of(const ExperimentSpec *spec, const Summary *summaries, const Measurement *measurement) {
    if (measurement->has_step)
        return measurement->step;
    if (!spec->step_metric)
        return summaries[measurement->metric].count + 1;
    const Summary *steps = &summaries[spec->step_metric];
    if (measurement->metric == spec->step_metric && isfinite(measurement->value))
        return (int64_t)fmin(fmax(ceil(measurement->value), 0), 0x1p62); // epoch 0.5 is part of step 1
    return steps->step;
}

static bool becomes_value(const Summary *summary, Strategy strategy, const Measurement *measurement) {
    if (strategy == STRATEGY_LATEST || (isnan(summary->min) && !isfinite(measurement->value)))
        return !summary->count || measurement->time >= summary->latest_time;
    return isfinite(measurement->value) &&
           !(strategy == STRATEGY_MIN ? measurement->value >= summary->min : measurement->value <= summary->max);
}

// Another metric's value at the objective's step: its last one up to there, or failing that its first one after.
static double value_at(Summary *other, int64_t step, bool counted) {
    if (counted || other->step <= step) {
        other->ahead.count = other->ahead_start = 0;
        if (!counted && other->count)
            array_push(&other->ahead, {other->step, other->latest});
        return other->latest;
    }
    while (other->ahead_start + 1 < other->ahead.count && other->ahead.items[other->ahead_start + 1].step <= step)
        other->ahead_start++;
    return other->ahead.count ? other->ahead.items[other->ahead_start].value : NAN;
}

static void follow_objective(const ExperimentSpec *spec, Summary *summaries, const Measurement *measurement,
                             int64_t step, bool counted) {
    bool is_best = becomes_value(summaries, spec->strategies[0], measurement);
    if (is_best)
        summaries->best_step = step;
    summaries->in_best_report = is_best;
    for (Summary *other = summaries + 1; other < summaries + spec->metric_count; other++) {
        double value = value_at(other, step, counted);
        if (is_best) {
            other->at_best = value;
            other->has_at_best = other->count;
        }
    }
}

// Counts say nothing of two metrics that are reported at different rates, so they pair only neighbouring reports.
static void follow_other(const Summary *objective, Summary *other, double value, int64_t step, bool counted) {
    bool matches = counted ? step == objective->best_step && step == objective->step : step <= objective->best_step;
    if (objective->count && (objective->in_best_report || matches || !other->has_at_best)) {
        other->at_best = value;
        other->has_at_best = true;
    }
    if (!counted && other->ahead.count < MOST_AHEAD)
        array_push(&other->ahead, {step, value});
}

static void follow_printing(Summary *summary, Strategy strategy, const Measurement *measurement) {
    if (!isfinite(measurement->value))
        return;
    if (isnan(summary->min))
        summary->unit = summary->last_unit = measurement->unit;
    else if (!units_equal(summary->unit, measurement->unit))
        summary->last_unit = measurement->unit;
    if (strategy != STRATEGY_MIN && strategy != STRATEGY_MAX)
        return;
    double best = summary_by_strategy(summary, strategy);
    if (becomes_value(summary, strategy, measurement) || measurement->value == best)
        summary->best_is_overdrawn = false;
    else if (measurement->overdraws && summary->latest == best)
        summary->best_is_overdrawn = true;
}

int64_t summaries_add(const ExperimentSpec *spec, Summary *summaries, const Measurement *measurement) {
    Summary *summary = &summaries[measurement->metric];
    int64_t step = step_of(spec, summaries, measurement);
    bool counted = !measurement->has_step && !spec->step_metric;
    summary->has_own_steps |= !counted;
    summaries->in_best_report &= measurement->same_report;
    if (measurement->metric)
        follow_other(summaries, summary, measurement->value, step, counted);
    else
        follow_objective(spec, summaries, measurement, step, counted);
    follow_printing(summary, spec->shown_strategies[measurement->metric], measurement);
    if (isfinite(measurement->value)) {
        summary->min = fmin(summary->min, measurement->value);
        summary->max = fmax(summary->max, measurement->value);
    }
    if (!summary->count++ || measurement->time >= summary->latest_time) {
        summary->latest = measurement->value;
        summary->latest_time = measurement->time;
        text_assign(&summary->text, measurement->text);
    }
    return summary->step = step;
}

int summaries_add_row(const ExperimentSpec *spec, Summary *summaries, const MeasurementRow *row) {
    int metric = text_index(row->metric, spec->metric_names);
    if (metric >= 0)
        summaries_add(spec, summaries,
                      &(Measurement){.metric = metric,
                                     .value = row->value,
                                     .text = row->text,
                                     .has_step = spec->step_metric || row->step != summaries[metric].count + 1,
                                     .step = row->step,
                                     .time = row->time,
                                     .same_report = row->same_report});
    return metric;
}

static json_t *summary_store(const Summary *summary) {
    // Printing a number is slow, and the latest is often an extreme.
    NumberText latest = number_exact_text(summary->latest);
    NumberText min = summary->min == summary->latest ? latest : number_exact_text(summary->min);
    NumberText max = summary->max == summary->latest ? latest : number_exact_text(summary->max);
    json_t *entry =
        json_pack("{s:I, s:s, s:s, s:s, s:s*, s:I}", "count", (json_int_t)summary->count, "min", min.text, "max",
                  max.text, "latest", latest.text, "text", summary->text, "time", (json_int_t)summary->latest_time);
    if (summary->has_own_steps)
        json_object_set_new(entry, "step", json_integer(summary->step));
    if (*summary->unit.text)
        json_object_set_new(entry, "unit", json_string(summary->unit.text));
    if (!units_equal(summary->unit, summary->last_unit))
        json_object_set_new(entry, "lastUnit", json_string(summary->last_unit.text));
    if (summary->best_is_overdrawn)
        json_object_set_new(entry, "overdrawn", json_true());
    if (summary->has_at_best)
        json_object_set_new(entry, "atBest", json_string(number_exact_text(summary->at_best).text));
    return entry;
}

json_t *summaries_store(const ExperimentSpec *spec, const Summary *summaries) {
    json_auto_t *observation = json_object();
    for (size_t i = 0; i < spec->metric_count; i++)
        if (summaries[i].count)
            json_object_set_new(observation, spec->metric_names[i], summary_store(&summaries[i]));
    if (summaries->count && spec->metric_count > 1)
        json_object_set_new(json_object_get(observation, spec->metric_names[0]), "bestStep",
                            json_integer(summaries->best_step));
    return json_object_size(observation) ? json_incref(observation) : NULL;
}

double summary_by_strategy(const Summary *summary, Strategy strategy) {
    if (strategy == STRATEGY_AT_BEST && summary->has_at_best)
        return summary->at_best;
    if (strategy == STRATEGY_AT_BEST || strategy == STRATEGY_LATEST || isnan(summary->min))
        return summary->latest;
    return strategy == STRATEGY_MIN ? summary->min : summary->max;
}

json_t *summary_show_value(const Summary *summary, Strategy strategy) {
    if (!summary->count)
        return NULL;
    double value = summary_by_strategy(summary, strategy);
    return isnan(value) && summary->text ? doc_string(summary->text) : doc_number(value);
}

json_t *summaries_show_values(const ExperimentSpec *spec, const Summary *summaries) {
    json_t *values = json_object();
    for (size_t i = 0; i < spec->metric_count; i++)
        json_object_set_new(values, spec->metric_names[i],
                            summary_show_value(&summaries[i], spec->shown_strategies[i]));
    return values;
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
