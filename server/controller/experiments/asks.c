#include "server/controller/experiments/asks.h"

#include <sys/param.h>

#include "server/controller/core/receipts.h"
#include "server/controller/trials/handouts.h"

static int64_t count_of(const Call *call) {
    return doc_integer(call->body, "count", 1);
}

static json_t *reply_with(const Experiment *experiment, json_t *items) {
    return json_pack("{s:o, s:b}", "items", items, "done", experiment->progress.completion_time != 0);
}

// The receipt of an ask holds the ids of its trials.
static bool replay(Call *call, Experiment *experiment) {
    json_auto_t *ids = NULL;
    ReceiptStatus status = receipt_find(call, experiment, &ids);
    if (status != RECEIPT_FOUND)
        return status == RECEIPT_REFUSED;
    json_t *items = json_array(), *id;
    size_t i;
    json_array_foreach (ids, i, id)
        json_array_append_new(items, trial_show_stored(experiment, json_integer_value(id)));
    call_succeed(call, reply_with(experiment, items));
    return true;
}

void asks_add(Call *call, Experiment *experiment) {
    if (!replay(call, experiment)) {
        array_push(&experiment->asks, call);
        experiment_touch(experiment);
    }
}

int64_t asks_demand(const Experiment *experiment) {
    int64_t demand = 0;
    Map keys = {0}; // a retry may be waiting beside its original
    array_each (call, &experiment->asks) {
        const char *key = (*call)->command->idempotency_key;
        if (!key || !map_get(&keys, TEXT_KEY(key)))
            demand += count_of(*call);
        if (key)
            map_put(&keys, TEXT_KEY(key), *call);
    }
    map_free(&keys);
    return demand;
}

static int64_t ready_trials(const Experiment *experiment) {
    const int64_t *counts = experiment->progress.counts;
    int64_t room = MIN(experiment->spec->parallel_trials - counts[TRIAL_RUNNING],
                       experiment_budget_left(experiment, counts[TRIAL_RUNNING]));
    return experiment_is_open(experiment) ? MAX(0, MIN(room, counts[TRIAL_PENDING])) : 0;
}

static void hand_out(Call *call, Experiment *experiment, int64_t count) {
    // Pending trials are the newest ones, but for those that were interrupted or lost.
    const MapEntry *entry = experiment->trials.newest;
    for (int64_t left = count ? experiment->progress.counts[TRIAL_PENDING] : 0; left;) {
        left -= ((Trial *)entry->value)->row.state == TRIAL_PENDING;
        entry = left ? entry->older : entry;
    }
    json_t *items = json_array();
    json_auto_t *ids = json_array();
    for (; (int64_t)json_array_size(ids) < count; entry = entry->newer) {
        Trial *trial = entry->value;
        if (trial->row.state != TRIAL_PENDING)
            continue;
        handout_begin(trial, doc_text(call->body, "worker"), doc_integer(call->body, "leaseSeconds", 0));
        json_array_append_new(items, trial_show(trial));
        json_array_append_new(ids, json_integer(trial->row.id));
    }
    if (count)
        receipt_keep(call, experiment, ids);
    call_succeed(call, reply_with(experiment, items));
}

void asks_serve(Experiment *experiment, bool all) {
    Calls *asks = &experiment->asks;
    size_t served = 0;
    for (; served < asks->count; served++) {
        Call *call = asks->items[served];
        int64_t count = MIN(count_of(call), ready_trials(experiment));
        if (replay(call, experiment))
            continue;
        if (count < count_of(call) && !all)
            break;
        hand_out(call, experiment, count);
    }
    if (served)
        memmove(asks->items, asks->items + served, (asks->count -= served) * sizeof *asks->items);
}
