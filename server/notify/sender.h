// Posts webhooks from a thread of its own, many at once, so that a dead receiver holds up nothing. It follows no
// redirect and tries nothing twice. Any thread may call sender_post, which does not block.
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Sender Sender;

// Called on the sender's thread, and must not block. `failure` is NULL after a 2xx reply, and never has the URL.
typedef void SenderDone(void *context, int64_t id, const char *failure);

Sender *sender_start(SenderDone *done, void *context, Error *error);
// Abandons what is under way. No call of `done` follows its return.
void sender_stop(Sender *sender);

// Copies its arguments. The URL has passed hook_host.
void sender_post(Sender *sender, int64_t id, const char *url, const char *body);
