// An experiment's advice: the findings of algorithms/analysis, in words and with their evidence.
#include "algorithms/analysis/advice.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "server/spec/parameters.h"
#include "server/values/ranking.h"
#include "server/values/runs.h"
#include "server/views/remedies.h"
#include "server/views/shared_error.h"
#include "server/views/snapshot.h"

// Takes `action`, which like `parameter` may be NULL.
PRINTF_LIKE(5)
static void add(json_t *list, const char *type, const char *parameter, json_t *action, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    json_array_append_new(list, json_pack("{s:s, s:s?, s:o, s:o*}", "type", type, "parameter", parameter, "message",
                                          doc_string(message), "action", action));
}

static void add_bound(json_t *list, const Subject *subject, const BoundAdvice *bound) {
    const Parameter *parameter = &subject->spec->space.parameters[bound->parameter];
    AUTO_FREE char *limit = parameter_text(parameter, bound->limit);
    add(list, "AtBound", parameter->name, remedy_widen(subject, bound->parameter, bound->upper),
        "%zu of the %zu best trials have %s at or near its %s, %s, and %s still improves towards it, by about %.2g "
        "over the last part of the range. If %s can go %s, the best value may lie there.",
        bound->crowd, bound->leaders, parameter->name, bound->upper ? "maximum" : "minimum", limit,
        subject->spec->metric_names[0], bound->gain, parameter->name, bound->upper ? "higher" : "lower");
}

static void add_region(json_t *list, const Space *space, const FailingRegion *region) {
    static const char *const sides[] = {
        [SIDE_AT_MOST] = "is at most", [SIDE_AT_LEAST] = "is at least", [SIDE_EQUAL] = "is"};
    AUTO_BUFFER Buffer where = {0};
    for (const Cut *cut = region->cuts; cut < region->cuts + region->cut_count; cut++) {
        const Parameter *parameter = &space->parameters[cut->parameter];
        AUTO_FREE char *value = parameter->type == PARAMETER_DOUBLE ? text_format("%.4g", cut->value)
                                                                    : parameter_text(parameter, cut->value);
        buffer_format(&where, "%s%s %s %s", where.length ? " and " : "", parameter->name, sides[cut->side], value);
    }
    add(list, "Failing", space->parameters[region->cuts[0].parameter].name, NULL,
        "Where %s, %zu of %zu trials failed or gave no finite result; elsewhere, %zu of %zu did. Narrow the space, or "
        "rule that region out with `where`.",
        where.data, region->failed_inside, region->inside, region->failed_outside, region->outside);
}

static void add_trend(json_t *list, const Subject *subject, const Advice *advice) {
    const Trend *trend = &advice->trend;
    const char *metric = subject->spec->metric_names[0];
    double before = objective_flip(subject->spec, trend->before), after = objective_flip(subject->spec, trend->after);
    if (trend->kind == TREND_IMPROVING)
        add(list, "Improving", NULL, remedy_raise_budget(subject),
            "The best %s went from %.6g to %.6g in the last %zu of %zu results, so more trials are likely to pay.",
            metric, before, after, trend->window, advice->runs);
    else if (trend->kind == TREND_PLATEAU && before == after)
        add(list, "Plateau", NULL, NULL,
            "The best %s has stayed at %.6g for the last %zu of %zu results. More of the same search is unlikely to "
            "pay.",
            metric, after, trend->window, advice->runs);
    else if (trend->kind == TREND_PLATEAU)
        add(list, "Plateau", NULL, NULL,
            "The best %s went only from %.6g to %.6g in the last %zu of %zu results. More of the same search is "
            "unlikely to pay.",
            metric, before, after, trend->window, advice->runs);
}

static json_t *advise(Store *store, const Subject *subject) {
    const ExperimentSpec *spec = subject->spec;
    const char *metric = spec->metric_names[0];
    AUTO_RUNS Runs runs = runs_load(store, spec, subject->row->id, RUNS_FOR_ADVICE);
    // Where trials continue one another, or there are several objectives, a loss does not speak for its point.
    Advice advice = advice_make(&spec->space, runs.runs.items, spec->problem.layer_count ? 0 : runs.runs.count,
                                spec_can_confirm(spec));
    json_t *list = json_array();
    array_each (bound, &advice.bounds)
        add_bound(list, subject, bound);
    if (advice.failing.cut_count)
        add_region(list, &spec->space, &advice.failing);
    AUTO_FREE char *error = shared_error_describe(store, subject);
    if (error)
        add(list, "Failing", NULL, NULL, "%s", error);
    if (advice.noise.deviation > 0 && !spec->confirm_trials)
        add(list, "Noisy", NULL, remedy_confirm(subject),
            "The two best trials differ by %.2g, but trials with %s parameters differ by about ±%.2g in %s. The "
            "lead may be luck, and the best value too good to repeat.",
            advice.noise.lead, advice.noise.measured ? "the same" : "nearly the same", advice.noise.deviation, metric);
    array_each (idle, &advice.irrelevant) {
        const char *name = spec->space.parameters[idle->parameter].name;
        add(list, "Irrelevant", name, NULL,
            "%zu results show no effect of %s: over its whole range it changes a good trial's %s by at most about "
            "%.2g. Fix its value, or check that the trial uses it.",
            advice.runs, name, metric, idle->most_effect);
    }
    add_trend(list, subject, &advice);
    advice_free(&advice);
    return json_pack("{s:o}", "advice", list);
}

json_t *views_advice(Views *views, const char *namespace, const char *experiment, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    return snapshot_finish(&snapshot, subject ? advise(snapshot.store, subject) : NULL);
}
