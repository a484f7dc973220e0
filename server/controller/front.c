#include "server/controller/front.h"

#include <math.h>

#include "algorithms/pareto.h"
#include "base/text.h"

static void free_member(FrontMember *member) {
    free(member->name);
    free(member->losses);
}

void front_offer(Front *front, const TrialRow *row) {
    const double *losses = row->losses.data;
    for (size_t i = 0; i < front->objectives; i++)
        if (isnan(row->loss) || !isfinite(losses[i]))
            return;
    array_each (member, &front->members)
        if (pareto_dominates(member->losses, losses, front->objectives))
            return;
    size_t kept = 0;
    array_each (member, &front->members) {
        if (pareto_dominates(losses, member->losses, front->objectives))
            free_member(member);
        else
            front->members.items[kept++] = *member;
    }
    front->members.count = kept;
    array_push(&front->members, {row->id, text_copy(row->name), memory_copy(losses, row->losses.size)});
}

bool front_has(const Front *front, int64_t id) {
    array_each (member, &front->members)
        if (member->id == id)
            return true;
    return false;
}

void front_free(Front *front) {
    array_each (member, &front->members)
        free_member(member);
    array_free(&front->members);
}
