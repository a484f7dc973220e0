#include "server/controller/core/receipts.h"

#include "base/hash.h"
#include "base/text.h"
#include "store/receipts.h"

#define RECEIPT_LIFE (24 * 3600 * SECOND)
#define PRUNING_INTERVAL (60 * SECOND)

enum { PRUNED_AT_ONCE = 500 };

// A key belongs to one route of one object, so workers may number their requests.
static char *scoped_key(const Command *command) {
    static const char *const routes[] = {[COMMAND_ASK] = "ask",
                                         [COMMAND_IMPORT] = "import",
                                         [COMMAND_METRICS] = "metrics",
                                         [COMMAND_QUEUE] = "queue",
                                         [COMMAND_RETRY] = "retry"};
    return text_format("%s/%s/%s", command->name, routes[command->kind], command->idempotency_key);
}

int64_t receipt_fingerprint(const Command *command) {
    AUTO_FREE char *body = !command->idempotency_key ? NULL : json_dumps(command->body, JSON_COMPACT | JSON_SORT_KEYS);
    return body ? (int64_t)hash_bytes(body, strlen(body)) : 0;
}

ReceiptStatus receipt_find(Call *call, const Experiment *experiment, json_t **answer) {
    if (!call->command->idempotency_key)
        return RECEIPT_NONE;
    AUTO_FREE char *key = scoped_key(call->command);
    AUTO_RECEIPT ReceiptRow row = {0};
    if (!store_find_receipt(call->state->store, experiment->row.id, key, &row))
        return RECEIPT_NONE;
    if (row.fingerprint != call->fingerprint) {
        call_refuse(call, ERROR_CONFLICT,
                    "this Idempotency-Key was used for a request with another body; use a new key");
        return RECEIPT_REFUSED;
    }
    *answer = TAKE(row.answer);
    return RECEIPT_FOUND;
}

void receipt_keep(const Call *call, const Experiment *experiment, json_t *answer) {
    if (!call->command->idempotency_key)
        return;
    AUTO_FREE char *key = scoped_key(call->command);
    store_add_receipt(call->state->store,
                      &(ReceiptRow){experiment->row.id, key, call->fingerprint, clock_now(), answer});
}

bool receipt_replay(Call *call, const Experiment *experiment) {
    json_t *reply = NULL;
    ReceiptStatus status = receipt_find(call, experiment, &reply);
    if (status == RECEIPT_FOUND)
        call_succeed(call, reply);
    return status != RECEIPT_NONE;
}

void receipts_forget_reports(const Experiment *experiment, const char *trial) {
    AUTO_FREE char *scope = scoped_key(&(Command){COMMAND_METRICS, .name = trial, .idempotency_key = ""});
    store_remove_receipts_under(experiment->state->store, experiment->row.id, scope);
}

static void prune(void *argument) {
    State *state = argument;
    state_begin_turn(state);
    bool more = store_remove_receipts_before(state->store, clock_now() - RECEIPT_LIFE, PRUNED_AT_ONCE);
    loop_set_timer(state->loop, &state->receipts_timer, more ? MILLISECOND : PRUNING_INTERVAL, prune, state);
}

void receipts_start_pruning(State *state) {
    loop_set_timer(state->loop, &state->receipts_timer, 0, prune, state);
}
