#include "server/controller/core/calls.h"

#define LONGEST_AWAIT (5 * SECOND)

struct OpenCalls {
    Map all; // by address
    Calls awaiting, answered;
};

void call_succeed(Call *call, json_t *reply) {
    call->reply = reply;
    array_push(&call->state->calls->answered, call);
}

void call_fail(Call *call) {
    call_succeed(call, NULL);
}

bool call_check_version(Call *call, int64_t edit_version) {
    if (!call->command->version || call->command->version >= edit_version)
        return true;
    call_refuse(call, ERROR_CONFLICT,
                "\"%s\" has been modified since resourceVersion %lld; read it again and repeat the change",
                call->command->name, (long long)call->command->version);
    return false;
}

static void stop_awaiting(void *argument) {
    Call *call = argument;
    Calls *awaiting = &call->state->calls->awaiting;
    loop_cancel_timer(call->state->loop, &call->timer);
    for (size_t i = 0; i < awaiting->count; i++)
        if (awaiting->items[i] == call)
            awaiting->items[i] = awaiting->items[--awaiting->count];
    call_succeed(call, call->reply);
}

void call_await(Call *call, json_t *reply, int64_t subject) {
    call->reply = reply;
    call->awaited = subject;
    array_push(&call->state->calls->awaiting, call);
    loop_set_timer(call->state->loop, &call->timer, LONGEST_AWAIT, stop_awaiting, call);
}

bool calls_await(const State *state, CommandKind kind, int64_t subject) {
    array_each (call, &state->calls->awaiting)
        if ((*call)->command->kind == kind && (*call)->awaited == subject)
            return true;
    return false;
}

void calls_stop_awaiting(State *state, CommandKind kind, int64_t subject, json_t *reply) {
    for (size_t i = state->calls->awaiting.count; i--;) {
        Call *call = state->calls->awaiting.items[i];
        if (call->command->kind != kind || call->awaited != subject)
            continue;
        if (reply) {
            json_decref(call->reply);
            call->reply = json_incref(reply);
        }
        stop_awaiting(call);
    }
}

void calls_stop_all_awaiting(State *state) {
    while (state->calls->awaiting.count)
        stop_awaiting(state->calls->awaiting.items[0]);
}

void calls_open(State *state) {
    state->calls = NEW(struct OpenCalls);
}

void calls_add(State *state, Call *call) {
    call->state = state;
    map_put(&state->calls->all, &call, sizeof call, call);
}

static void send_answer(Call *call) {
    json_decref(call->body);
    call->command->done(call->command, call->reply, &call->error);
    free(call);
}

void call_succeed_now(Call *call, json_t *reply) {
    call->reply = reply;
    map_remove(&call->state->calls->all, &call, sizeof call);
    send_answer(call);
}

void calls_send_answers(State *state) {
    array_each (call, &state->calls->answered) {
        map_remove(&state->calls->all, call, sizeof *call);
        send_answer(*call);
    }
    state->calls->answered.count = 0;
}

void call_reject(Call *call, const Error *why) {
    json_decref(TAKE(call->reply));
    call->error = *why;
    send_answer(call);
}

void calls_close(State *state, const Error *why) {
    AUTO_FREE struct OpenCalls *calls = TAKE(state->calls);
    map_each (entry, &calls->all) {
        Call *call = entry->value;
        loop_cancel_timer(state->loop, &call->timer);
        call_reject(call, why);
    }
    map_free(&calls->all);
    array_free(&calls->awaiting);
    array_free(&calls->answered);
}
