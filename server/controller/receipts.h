// Idempotency keys: a repeated request gets its first answer, and has no effect. For the controller's thread.
#pragma once

#include "server/controller/state.h"

typedef enum { RECEIPT_NONE, RECEIPT_FOUND, RECEIPT_REFUSED } ReceiptStatus;

// If found, *answer is the caller's. A key that was used for another request has the call refused.
ReceiptStatus receipt_find(Call *call, const Experiment *experiment, json_t **answer);
// Does nothing for a call without a key. Borrows `answer`.
void receipt_keep(const Call *call, const Experiment *experiment, json_t *answer);
// For calls whose receipt holds the reply itself. True if the call has been answered from one, or refused.
bool receipt_replay(Call *call, const Experiment *experiment);
