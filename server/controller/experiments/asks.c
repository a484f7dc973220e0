#include "server/controller/experiments/asks.h"

#include <sys/param.h>

#include "server/controller/core/receipts.h"
#include "server/controller/trials/handouts.h"
#include "server/controller/trials/pacing.h"
#include "server/controller/trials/remote_jobs.h"

static int64_t count_of(const Call *call) {
    return doc_integer(call->body, "count", 1);
}

static bool wants_launches(const Call *call) {
    return json_is_true(json_object_get(call->body, "launch"));
}

// `given` has [id, attempt] for each trial; a receipt of format 1 has only the id. A trial that has since been given to
// another worker is left out, or the two would take the same attempt for theirs.
static void reply_with(Call *call, Experiment *experiment, const json_t *given) {
    json_t *items = json_array(), *launches = wants_launches(call) ? json_array() : NULL, *entry;
    size_t i;
    json_array_foreach (given, i, entry) {
        int64_t id = json_integer_value(json_array_get(entry, 0) ?: entry),
                attempt = json_integer_value(json_array_get(entry, 1));
        const Trial *trial = map_get(&experiment->trials, ID_KEY(id));
        if (trial && attempt && trial->row.attempt != attempt)
            continue;
        json_array_append_new(items, trial_show_stored(experiment, id));
        if (launches && trial && attempt_is_remote_job(trial->attempt))
            json_array_append_new(launches, remote_job_describe(trial->attempt));
    }
    call_succeed(call, json_pack("{s:o, s:b, s:o*}", "items", items, "done", experiment->progress.completion_time != 0,
                                 "launches", launches));
}

static bool replay(Call *call, Experiment *experiment) {
    json_auto_t *given = NULL;
    ReceiptStatus status = receipt_find(call, experiment, &given);
    if (status == RECEIPT_FOUND)
        reply_with(call, experiment, given);
    return status != RECEIPT_NONE;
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
    const char *worker = doc_text(call->body, "worker");
    int64_t lease_seconds = doc_integer(call->body, "leaseSeconds", 0);
    json_auto_t *given = json_array();
    for (Error error = {0}; count && error.code != ERROR_UNAVAILABLE;) {
        Trial *trial = entry->value;
        entry = entry->newer;
        if (trial->row.state != TRIAL_PENDING)
            continue;
        count--;
        if (!wants_launches(call))
            handout_begin(trial, worker, lease_seconds);
        else if (!remote_job_begin(trial, worker, lease_seconds, &error))
            continue;
        json_array_append_new(given, json_pack("[I, I]", (json_int_t)trial->row.id, (json_int_t)trial->row.attempt));
        if (attempt_note_provenance(trial->attempt, call->body))
            attempt_save(trial->attempt);
    }
    if (json_array_size(given))
        receipt_keep(call, experiment, given);
    reply_with(call, experiment, given);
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
        hand_out(call, experiment, !wants_launches(call) || pacing_allows_start(experiment) ? count : 0);
    }
    if (served)
        memmove(asks->items, asks->items + served, (asks->count -= served) * sizeof *asks->items);
}
