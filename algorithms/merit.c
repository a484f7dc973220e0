#include "algorithms/merit.h"

#include "algorithms/pareto.h"

int merit_compare(const History *history, TrialNumber a, TrialNumber b) {
    double x = history_violation(history, a), y = history_violation(history, b);
    if (x == y) {
        x = history_losses(history, a)[0];
        y = history_losses(history, b)[0];
    }
    return (x > y) - (x < y);
}

static int compare(const void *a, const void *b, void *history) {
    TrialNumber left = *(const TrialNumber *)a, right = *(const TrialNumber *)b;
    int order = merit_compare(history, left, right);
    return order ? order : (left > right) - (left < right);
}

static void sort_by_front(const History *history, TrialNumber *trials, size_t count) {
    size_t width = history->objective_count;
    AUTO_FREE double *losses = NEW_ARRAY(double, count *width);
    AUTO_FREE size_t *order = NEW_ARRAY(size_t, count);
    AUTO_FREE TrialNumber *unsorted = memory_copy(trials, count * sizeof *trials);
    for (size_t i = 0; i < count; i++)
        memcpy(losses + i * width, history_losses(history, trials[i]), width * sizeof *losses);
    pareto_order(losses, count, width, order);
    for (size_t i = 0; i < count; i++)
        trials[i] = unsorted[order[i]];
}

size_t merit_sort(const History *history, TrialNumber *trials, size_t count) {
    if (count > 1)
        qsort_r(trials, count, sizeof *trials, compare, (void *)history);
    size_t feasible = 0, usable = 0;
    for (size_t i = 0; i < count; i++) {
        feasible += history_violation(history, trials[i]) == 0;
        usable += history_has_losses(history, trials[i]);
    }
    if (history->objective_count > 1 && feasible > 1)
        sort_by_front(history, trials, feasible);
    return usable;
}

void elite_add(Elite *elite, const History *history, TrialNumber trial) {
    elite->seen++;
    if (!history_has_losses(history, trial))
        return;
    array_push(&elite->pool, trial);
    // Cutting a few at a time keeps crowding from emptying whole stretches of a front.
    if (elite->pool.count > elite->size + elite->size / 4) {
        merit_sort(history, elite->pool.items, elite->pool.count);
        elite->pool.count = elite->size;
    }
}

TrialNumber *elite_best(const Elite *elite, const History *history, size_t *count) {
    TrialNumber *best = NEW_ARRAY(TrialNumber, elite->pool.count);
    for (size_t i = 0; i < elite->pool.count; i++)
        best[i] = elite->pool.items[i];
    merit_sort(history, best, elite->pool.count);
    *count = elite->pool.count < elite->size ? elite->pool.count : elite->size;
    return best;
}
