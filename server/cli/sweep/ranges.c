// W&B's distributions over numbers, as ranges.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/cli/sweep/conversion.h"

// What the numbers in the file give.
typedef enum {
    BY_BOUNDS,
    BY_LOGARITHMS,         // of the bounds
    BY_INVERSE_LOGARITHMS, // of one over the bounds
    BY_MEAN,               // mu and sigma
    BY_MEAN_OF_LOGARITHM,
    BY_SHAPE, // a beta distribution's a and b
} Given;

typedef struct {
    const char *name;
    Given given;
    const char *draw; // ours; NULL for uniform
} Distribution;

// Those that start with q_ round to multiples of q.
static const Distribution distributions[] = {
    {"int_uniform", BY_BOUNDS},
    {"uniform", BY_BOUNDS},
    {"q_uniform", BY_BOUNDS},
    {"log_uniform_values", BY_BOUNDS, "logUniform"},
    {"q_log_uniform_values", BY_BOUNDS, "logUniform"},
    {"inv_log_uniform_values", BY_BOUNDS, "logUniform"},
    {"log_uniform", BY_LOGARITHMS, "logUniform"},
    {"q_log_uniform", BY_LOGARITHMS, "logUniform"},
    {"inv_log_uniform", BY_INVERSE_LOGARITHMS, "logUniform"},
    {"normal", BY_MEAN, "normal"},
    {"q_normal", BY_MEAN, "normal"},
    {"log_normal", BY_MEAN_OF_LOGARITHM, "logNormal"},
    {"q_log_normal", BY_MEAN_OF_LOGARITHM, "logNormal"},
    {"beta", BY_SHAPE},
    {"q_beta", BY_SHAPE},
};

static const double DEVIATIONS = 3; // from the middle of one of our normal ranges to its ends

typedef struct {
    double min, max, step;
} Range;

static const Distribution *find_distribution(const char *name, const char *field, Faults *faults) {
    const char *names[COUNT_OF(distributions) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(distributions); i++)
        if (text_equal(names[i] = distributions[i].name, name))
            return &distributions[i];
    AUTO_FREE char *advice = schema_suggest(name, names);
    faults_error(faults, field, "there is no distribution \"%.100s\" over numbers%s", name, advice);
    return NULL;
}

static double number_or(const json_t *read, const char *key, double otherwise) {
    return doc_get(read, key) ? json_number_value(doc_get(read, key)) : otherwise;
}

// To W&B, 1.0 is no integer.
static bool is_written_whole(const Conversion *conversion, const json_t *written, const char *key) {
    AUTO_FREE char *text = source_text(conversion->source, (Slot){written, key});
    return text && !strpbrk(text, ".eE");
}

static Range unrounded(Given given, const json_t *read) {
    double min = number_or(read, "min", NAN), max = number_or(read, "max", NAN);
    double mean = number_or(read, "mu", 0), reach = DEVIATIONS * number_or(read, "sigma", 1);
    switch (given) {
    case BY_BOUNDS:
        return (Range){min, max};
    case BY_LOGARITHMS:
        return (Range){exp(min), exp(max)};
    case BY_INVERSE_LOGARITHMS:
        return (Range){exp(-max), exp(-min)};
    case BY_MEAN:
        return (Range){mean - reach, mean + reach};
    case BY_MEAN_OF_LOGARITHM:
        return (Range){exp(mean - reach), exp(mean + reach)};
    default:
        return (Range){0, 1};
    }
}

static void warn_of_unused(const Distribution *distribution, const json_t *read, const char *field, Faults *faults) {
    const char *const *used = distribution->given == BY_SHAPE  ? CHOICES("a", "b")
                              : distribution->given >= BY_MEAN ? CHOICES("mu", "sigma")
                                                               : CHOICES("min", "max");
    for (const char *const *key = CHOICES("min", "max", "mu", "sigma", "a", "b", "q"); *key; key++)
        if (doc_get(read, *key) && text_index(*key, used) < 0 &&
            !(text_equal(*key, "q") && text_starts_with(distribution->name, "q_")))
            faults_warning(faults, field, "%s has no effect on the distribution %s", *key, distribution->name);
}

static const char *flaw_of(Range range, const Distribution *distribution) {
    if (isnan(range.min) || isnan(range.max))
        return "needs min and max";
    if (range.min > range.max)
        return distribution->given < BY_MEAN ? "min is greater than max" : "sigma must not be negative";
    if (!isfinite(range.max - range.min))
        return "the range is too wide; for bounds that are not logarithms, use log_uniform_values";
    if (range.min <= 0 && distribution->draw && text_starts_with(distribution->draw, "log"))
        return "the least value must be positive";
    return text_starts_with(distribution->name, "q_") && range.step <= 0 ? "q must be positive" : NULL;
}

static Range rounded(Range range, const Distribution *distribution, const char *field, Faults *faults) {
    double step = range.step, min = floor(range.min / step + 0.5) * step, max = ceil(range.max / step - 0.5) * step;
    if (min <= 0 && distribution->draw && text_starts_with(distribution->draw, "log")) {
        faults_warning(faults, field, "starts at q, since a logarithmic range cannot hold the 0 that W&B rounds to");
        min = step;
    }
    return (Range){min, fmax(min, max), step};
}

// Without the last digits, where arithmetic leaves its errors.
static json_t *bound(double value, bool computed, bool whole) {
    NumberText text = number_text(value);
    if (whole && fabs(value) < 0x1p53 && value == trunc(value))
        return json_integer((json_int_t)value);
    if (computed)
        snprintf(text.text, sizeof text.text, "%.14g", value + 0.0);
    return doc_number(strtod(text.text, NULL));
}

json_t *range_convert(Conversion *conversion, const json_t *written, const json_t *read, const char *field) {
    Faults *faults = conversion->faults;
    bool whole_bounds = is_written_whole(conversion, written, "min") && is_written_whole(conversion, written, "max");
    const char *name = doc_text(read, "distribution") ?: whole_bounds ? "int_uniform" : "uniform";
    const Distribution *distribution = find_distribution(name, field, faults);
    if (!distribution)
        return NULL;
    bool quantised = text_starts_with(name, "q_");
    Range range = unrounded(distribution->given, read);
    range.step = quantised ? number_or(read, "q", 1) : 0;
    if (flaw_of(range, distribution)) {
        faults_error(faults, field, "%s: %s", name, flaw_of(range, distribution));
        return NULL;
    }
    warn_of_unused(distribution, read, field, faults);
    if (quantised)
        range = rounded(range, distribution, field, faults);
    if (distribution->given == BY_MEAN || distribution->given == BY_MEAN_OF_LOGARITHM)
        faults_warning(faults, field, "%s is cut off at three deviations: %.6g to %.6g", name, range.min, range.max);
    if (distribution->given == BY_SHAPE && (number_or(read, "a", 1) != 1 || number_or(read, "b", 1) != 1))
        faults_warning(faults, field, "%s has no equivalent, so all of 0 to 1 is searched alike", name);
    bool whole =
        quantised ? !doc_get(read, "q") || is_written_whole(conversion, written, "q") : text_equal(name, "int_uniform");
    bool computed = quantised || distribution->given != BY_BOUNDS;
    json_t *step = quantised && !(whole && range.step == 1) ? bound(range.step, false, whole) : NULL;
    return json_pack("{s:s, s:{s:o, s:o, s:o*, s:s*}}", "parameterType", whole ? "int" : "double", "feasibleSpace",
                     "min", bound(range.min, computed, whole), "max", bound(range.max, computed, whole), "step", step,
                     "distribution", distribution->draw);
}
