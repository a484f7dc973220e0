#include "algorithms/overhang.h"

enum { STRAY_CATEGORIES = 64 };
static const double FARTHEST = 4;
// Zero is infinitely far down a logarithmic axis, yet a weight of 0 acts much like a very small one.
static const double ZERO_OVERHANG = -0.25;

static double listed_number(const Axis *axis, double level) {
    return axis->parameter->choice_values[(size_t)axis_value(axis, level)];
}

// Between two entries, or beyond the last two, in their ratio where the list is positive.
static Stray stray_from_list(const Axis *axis, double number) {
    double level = 0;
    while (level + 2 < axis->levels && listed_number(axis, level + 1) < number)
        level++;
    double low = listed_number(axis, level), high = listed_number(axis, level + 1);
    level += low > 0 && number > 0 ? log(number / low) / log(high / low) : (number - low) / (high - low);
    double nearest = axis_value(axis, rint(level));
    return (Stray){nearest, (level - axis_level(axis, nearest)) / axis->levels};
}

static Stray stray_from_range(const Axis *axis, double number) {
    const Parameter *parameter = axis->parameter;
    double nearest = parameter_snap(parameter, number);
    if (parameter->distribution != DISTRIBUTION_LOG_UNIFORM && parameter->distribution != DISTRIBUTION_LOG_NORMAL)
        return (Stray){nearest, (number / 2 - nearest / 2) / (axis->high / 2 - axis->low / 2)};
    return (Stray){nearest, number > 0 ? (log(number) - log(nearest)) / (axis->high - axis->low) : ZERO_OVERHANG};
}

Stray stray_number(const Axis *axis, double number) {
    Stray stray = axis->parameter->choice_values ? stray_from_list(axis, number) : stray_from_range(axis, number);
    // An axis with one value has no length to measure by.
    stray.overhang = isfinite(stray.overhang) ? fmin(fmax(stray.overhang, -FARTHEST), FARTHEST) : 1;
    return stray;
}

Stray stray_category(const Axis *axis, uint64_t category, uint64_t draw) {
    double level = (double)(draw % (uint64_t)axis->levels);
    return (Stray){axis_value(axis, level), 1 + ((double)(category % STRAY_CATEGORIES) - level) / axis->levels};
}
