#include "server/values/front.h"

#include <math.h>
#include <string.h>

#include "algorithms/pareto.h"

static double *losses_of(const Front *front, size_t member) {
    return front->losses.items + member * front->objectives;
}

void front_add(Front *front, const TrialRow *row) {
    array_push(&front->members, row->id);
    for (size_t i = 0; i < front->objectives; i++)
        array_push(&front->losses, ((const double *)row->losses.data)[i]);
    front->provisional = row->provisional;
}

static bool is_beaten(const Front *front, const TrialRow *row) {
    if (front->members.count && row->provisional != front->provisional)
        return row->provisional;
    for (size_t i = 0; i < front->members.count; i++)
        if (pareto_dominates(losses_of(front, i), row->losses.data, front->objectives))
            return true;
    return false;
}

bool front_offer(Front *front, const TrialRow *row, TrialIds *dominated) {
    const double *losses = row->losses.data;
    for (size_t i = 0; i < front->objectives; i++)
        if (isnan(row->loss) || !isfinite(losses[i]))
            return false;
    if (is_beaten(front, row))
        return false;
    for (size_t i = front->members.count; i--;) {
        if (row->provisional == front->provisional && !pareto_dominates(losses, losses_of(front, i), front->objectives))
            continue;
        array_push(dominated, front->members.items[i]);
        size_t last = --front->members.count;
        front->members.items[i] = front->members.items[last];
        memmove(losses_of(front, i), losses_of(front, last), front->objectives * sizeof *losses);
        front->losses.count -= front->objectives;
    }
    front_add(front, row);
    return true;
}

void front_free(Front *front) {
    array_free(&front->members);
    array_free(&front->losses);
}
