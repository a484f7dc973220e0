#include "server/views/remedies.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"

enum { LEAST_RAISE = 10, CONFIRM_TRIALS = 10 };
static const double LOG_FACTOR = 10, LARGEST_INTEGER = 0x1p52;

typedef struct {
    json_t *tests, *changes;
} Patch;

static Patch patch_begin(void) {
    return (Patch){json_array(), json_array()};
}

// Takes `value`. `old` is NULL for a new member.
static void patch_set(Patch *patch, const char *path, const json_t *old, json_t *value) {
    if (old)
        json_array_append_new(patch->tests, json_pack("{s:s, s:s, s:O}", "op", "test", "path", path, "value", old));
    json_array_append_new(patch->changes,
                          json_pack("{s:s, s:s, s:o}", "op", old ? "replace" : "add", "path", path, "value", value));
}

static json_t *patch_end(Patch *patch, const char *label) {
    json_array_extend(patch->tests, patch->changes);
    json_decref(patch->changes);
    return json_pack("{s:s, s:o}", "label", label, "patch", patch->tests);
}

static void patch_budget(Patch *patch, const Subject *subject, int64_t budget) {
    patch_set(patch, "/spec/maxTrialCount", doc_get(subject->spec->manifest, "spec.maxTrialCount"),
              json_integer(budget));
}

static bool can_go_on(const Subject *subject) {
    return !subject->progress->completion_time || subject->spec->resume_policy != RESUME_NEVER;
}

static int64_t larger_budget(const Subject *subject) {
    int64_t budget = (int64_t)fmax(subject->spec->max_trials, progress_trial_total(subject->progress));
    return budget + (int64_t)fmax(LEAST_RAISE, budget / 2.0);
}

static bool is_spent(const Subject *subject) {
    return subject->spec->max_trials >= 0 && progress_trial_total(subject->progress) >= subject->spec->max_trials;
}

// So that 0.1 + 0.2 is 0.3.
static double tidy(double value) {
    AUTO_FREE char *text = text_format("%.12g", value);
    return strtod(text, NULL);
}

// NaN if there is no room. Zero, and one for a fraction, are limits of so many parameters that no edit crosses them.
static double wider_bound(const Parameter *parameter, bool upper) {
    double min = parameter->min, max = parameter->max, bound = upper ? max : min;
    bool logarithmic =
        parameter->distribution == DISTRIBUTION_LOG_UNIFORM || parameter->distribution == DISTRIBUTION_LOG_NORMAL;
    double factor = fmin(max / min, LOG_FACTOR);
    double wanted = logarithmic ? (upper ? max * factor : min / factor) : upper ? max + (max - min) : min - (max - min);
    if (upper ? max <= 0 && wanted >= 0 : min >= 0 && wanted <= 0)
        wanted = bound / LOG_FACTOR;
    if (upper && min >= 0 && max < 1 && wanted >= 1)
        wanted = 1 - (1 - max) / LOG_FACTOR;
    if (parameter->step > 0) // in whole steps, which keeps the old values
        wanted = bound + trunc(tidy((wanted - bound) / parameter->step)) * parameter->step;
    if (parameter->type != PARAMETER_INT)
        wanted = tidy(wanted);
    return (upper ? wanted > max : wanted < min) && fabs(wanted) < LARGEST_INTEGER ? wanted : NAN;
}

// The number that would come next at that end of the list, by the last gap, or the last ratio where gaps grow.
static double next_entry(const Parameter *parameter, bool upper) {
    size_t count = parameter->choice_count;
    AUTO_FREE double *sorted = memory_copy(parameter->choice_values, count * sizeof(double));
    gsl_sort(sorted, 1, count);
    double last = sorted[upper ? count - 1 : 0], before = sorted[upper ? count - 2 : 1];
    bool by_ratio = sorted[0] > 0 && sorted[count - 1] - sorted[count - 2] > 1.5 * (sorted[1] - sorted[0]);
    double next = tidy(by_ratio ? last * last / before : 2 * last - before);
    if (last == trunc(last) && before == trunc(before))
        next = rint(next);
    bool crosses = (last >= 0 && next <= 0 && !upper) || (sorted[0] >= 0 && last < 1 && next >= 1);
    return next != last && isfinite(next) && !crosses ? next : NAN;
}

json_t *remedy_widen(const Subject *subject, size_t parameter, bool upper) {
    const ExperimentSpec *spec = subject->spec;
    const Parameter *widened = &spec->space.parameters[parameter];
    double value = widened->choices ? next_entry(widened, upper) : wider_bound(widened, upper);
    if (isnan(value) || !can_go_on(subject) || search_capabilities(spec->problem.algorithm) & SAMPLER_FIXED_PLAN)
        return NULL;
    const char *member = widened->choices ? "list" : upper ? "max" : "min";
    const json_t *written = json_array_get(doc_get(spec->manifest, "spec.parameters"), parameter);
    const json_t *old = json_object_get(doc_get(written, "feasibleSpace"), member);
    json_t *new = json_string(number_text(value).text);
    AUTO_BUFFER Buffer label = {0};
    if (widened->choices) {
        json_t *list = json_copy((json_t *)old);
        json_array_insert_new(list, upper ? json_array_size(list) : 0, new);
        new = list;
        buffer_format(&label, "Add %s to the values of %s", number_text(value).text, widened->name);
    } else {
        buffer_format(&label, "Widen %s to %s .. %s", widened->name, number_text(upper ? widened->min : value).text,
                      number_text(upper ? value : widened->max).text);
    }
    Patch patch = patch_begin();
    AUTO_FREE char *name_path = text_format("/spec/parameters/%zu/name", parameter);
    AUTO_FREE char *path = text_format("/spec/parameters/%zu/feasibleSpace/%s", parameter, member);
    json_array_append_new(patch.tests,
                          json_pack("{s:s, s:s, s:s}", "op", "test", "path", name_path, "value", widened->name));
    patch_set(&patch, path, old, new);
    if (is_spent(subject)) {
        patch_budget(&patch, subject, larger_budget(subject));
        buffer_format(&label, ", and raise the budget to %lld", (long long)larger_budget(subject));
    }
    return patch_end(&patch, label.data);
}

json_t *remedy_raise_budget(const Subject *subject) {
    if (subject->spec->max_trials < 0 || !can_go_on(subject) ||
        (subject->progress->completion_time && !is_spent(subject)))
        return NULL;
    Patch patch = patch_begin();
    patch_budget(&patch, subject, larger_budget(subject));
    AUTO_FREE char *label = text_format("Raise the budget to %lld", (long long)larger_budget(subject));
    return patch_end(&patch, label);
}

json_t *remedy_confirm(const Subject *subject) {
    const ExperimentSpec *spec = subject->spec;
    if (spec->max_trials < 0 || !can_go_on(subject) || !spec_can_confirm(spec))
        return NULL;
    int64_t budget = (int64_t)fmax(spec->max_trials, progress_trial_total(subject->progress)) + CONFIRM_TRIALS;
    Patch patch = patch_begin();
    patch_budget(&patch, subject, budget);
    patch_set(&patch, "/spec/confirm", NULL, json_pack("{s:i}", "trialCount", CONFIRM_TRIALS));
    AUTO_FREE char *label =
        text_format("Add confirm: {trialCount: %d}, and raise the budget to %lld", CONFIRM_TRIALS, (long long)budget);
    return patch_end(&patch, label);
}
