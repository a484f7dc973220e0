#include "algorithms/pareto.h"

#include <math.h>

#include "algorithms/ranking.h"

typedef struct {
    const double *losses;
    size_t width;
} Rows;

bool pareto_dominates(const double *a, const double *b, size_t width) {
    bool better = false;
    for (size_t i = 0; i < width; i++) {
        if (a[i] > b[i])
            return false;
        better |= a[i] < b[i];
    }
    return better;
}

static int compare_rows(const void *a, const void *b, void *context) {
    const Rows *rows = context;
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    for (size_t i = 0; i < rows->width; i++) {
        double x = rows->losses[left * rows->width + i], y = rows->losses[right * rows->width + i];
        if (x != y)
            return x < y ? -1 : 1;
    }
    return (left > right) - (left < right);
}

// A front is a chain from its `newest` row through `previous`, ending at SIZE_MAX.
static bool front_dominates(const Rows *rows, size_t newest, const size_t *previous, size_t row) {
    for (size_t member = newest; member != SIZE_MAX; member = previous[member]) {
        if (pareto_dominates(rows->losses + member * rows->width, rows->losses + row * rows->width, rows->width))
            return true;
        if (rows->width <= 2) // the newest member has the front's least second loss
            break;
    }
    return false;
}

// In lexicographic order a row comes after all that dominate it, so its front can be found by bisection.
void pareto_fronts(const double *losses, size_t count, size_t width, size_t *fronts) {
    Rows rows = {losses, width};
    AUTO_FREE size_t *sorted = NEW_ARRAY(size_t, 3 * count);
    size_t *newest = sorted + count, *previous = newest + count, front_count = 0;
    for (size_t i = 0; i < count; i++)
        sorted[i] = i;
    qsort_r(sorted, count, sizeof *sorted, compare_rows, &rows);
    for (size_t i = 0; i < count; i++) {
        size_t row = sorted[i], low = 0, high = front_count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (front_dominates(&rows, newest[middle], previous, row))
                low = middle + 1;
            else
                high = middle;
        }
        if (low == front_count)
            newest[front_count++] = SIZE_MAX;
        previous[row] = newest[low];
        newest[low] = row;
        fronts[row] = low;
    }
}

// Sorts one front's rows by the room between their neighbours, the extremes first.
static void order_by_room(const Rows *rows, size_t *members, size_t count) {
    AUTO_FREE Ranked *crowding = NEW_ARRAY(Ranked, 2 * count);
    Ranked *along = crowding + count;
    for (size_t objective = 0; objective < rows->width; objective++) {
        for (size_t i = 0; i < count; i++) // halved, so that no difference overflows
            along[i] = (Ranked){rows->losses[members[i] * rows->width + objective] / 2, i};
        qsort(along, count, sizeof *along, ranked_compare);
        double range = along[count - 1].value - along[0].value;
        if (range == 0)
            continue;
        crowding[along[0].id].value = crowding[along[count - 1].id].value = -INFINITY;
        for (size_t i = 1; i + 1 < count; i++)
            crowding[along[i].id].value -= (along[i + 1].value - along[i - 1].value) / range;
    }
    for (size_t i = 0; i < count; i++)
        crowding[i].id = members[i];
    qsort(crowding, count, sizeof *crowding, ranked_compare);
    for (size_t i = 0; i < count; i++)
        members[i] = crowding[i].id;
}

void pareto_order(const double *losses, size_t count, size_t width, size_t *order) {
    AUTO_FREE size_t *fronts = NEW_ARRAY(size_t, count);
    AUTO_FREE size_t *ends = NEW_ARRAY(size_t, count + 1);
    pareto_fronts(losses, count, width, fronts);
    for (size_t row = 0; row < count; row++)
        ends[fronts[row] + 1]++;
    for (size_t front = 1; front < count; front++)
        ends[front] += ends[front - 1];
    for (size_t row = 0; row < count; row++)
        order[ends[fronts[row]]++] = row;
    for (size_t start = 0, front = 0; start < count; start = ends[front++])
        order_by_room(&(Rows){losses, width}, order + start, ends[front] - start);
}
