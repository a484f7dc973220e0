// Idempotency keys: a repeated request gets its first answer, and has no effect.
#pragma once

#include "server/controller/core/experiment.h"

typedef enum { RECEIPT_NONE, RECEIPT_FOUND, RECEIPT_REFUSED } ReceiptStatus;

// If found, *answer is the caller's. A key that was used for another request has the call refused.
ReceiptStatus receipt_find(Call *call, const Experiment *experiment, json_t **answer);
// Does nothing for a call without a key. Borrows `answer`.
void receipt_keep(const Call *call, const Experiment *experiment, json_t *answer);
// For calls whose receipt holds the reply itself. True if the call has been answered from one, or refused.
bool receipt_replay(Call *call, const Experiment *experiment);

// From any thread: for Call.fingerprint.
int64_t receipt_fingerprint(const Command *command);
// Has the expired ones removed in the next turn, and from time to time until State.receipts_timer is cancelled.
void receipts_start_pruning(State *state);
// Lets the trial's reports take effect again.
void receipts_forget_reports(const Experiment *experiment, const char *trial);
