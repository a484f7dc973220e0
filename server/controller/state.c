#include "server/controller/state.h"

#define LONGEST_AWAIT (5 * SECOND)

void state_after_commit(State *state, Effect *effect, int64_t id) {
    array_push(&state->effects, {effect, id});
}

typedef struct {
    State *state;
    Handler *apply;
    Task *release;
    void *event;
} Envelope;

static void open_envelope(void *argument) {
    AUTO_FREE Envelope *envelope = argument;
    if (!envelope->state->closed)
        envelope->apply(envelope->state, envelope->event);
    if (envelope->release)
        envelope->release(envelope->event);
}

void state_post(State *state, Handler *apply, Task *release, void *event) {
    loop_post(state->loop, open_envelope, memory_copy(&(Envelope){state, apply, release, event}, sizeof(Envelope)));
}

void call_succeed(Call *call, json_t *reply) {
    call->reply = reply;
    array_push(&call->state->answered, call);
}

void call_fail(Call *call) {
    call_succeed(call, NULL);
}

static void stop_awaiting(void *argument) {
    Call *call = argument;
    Calls *awaiting = &call->state->awaiting;
    loop_cancel_timer(call->state->loop, &call->timer);
    for (size_t i = 0; i < awaiting->count; i++)
        if (awaiting->items[i] == call)
            awaiting->items[i] = awaiting->items[--awaiting->count];
    call_succeed(call, call->reply);
}

void call_await(Call *call, json_t *reply, int64_t subject) {
    call->reply = reply;
    call->awaited = subject;
    array_push(&call->state->awaiting, call);
    loop_set_timer(call->state->loop, &call->timer, LONGEST_AWAIT, stop_awaiting, call);
}

void state_stop_awaiting(State *state) {
    while (state->awaiting.count)
        stop_awaiting(state->awaiting.items[0]);
}

void state_ended(State *state, CommandKind kind, int64_t subject, json_t *reply) {
    for (size_t i = state->awaiting.count; i--;) {
        Call *call = state->awaiting.items[i];
        if (call->command->kind != kind || call->awaited != subject)
            continue;
        if (reply) {
            json_decref(call->reply);
            call->reply = json_incref(reply);
        }
        stop_awaiting(call);
    }
}
