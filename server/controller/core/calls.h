// Commands that have not been answered yet.
#pragma once

#include "server/controller/core/state.h"

typedef struct {
    Command *command;
    json_t *body;        // the command's, checked against its schema; may be NULL
    int64_t fingerprint; // of that body, if the command has an idempotency key
    void *controller;
    State *state;
    json_t *reply;
    Error error;
    int64_t awaited;  // the trial or experiment that it waits for
    LoopTimer *timer; // ends that wait
} Call;

typedef ARRAY(Call *) Calls;

// Answer after the commit. call_succeed takes `reply`; call_fail sends the call's `error`.
void call_succeed(Call *call, json_t *reply);
void call_fail(Call *call);
// For a reply that rests on nothing but what is committed already.
void call_succeed_now(Call *call, json_t *reply);
// Fills the call's error and answers with it.
#define call_refuse(call, code, ...) (error_fill(&(call)->error, (code), "", __VA_ARGS__), call_fail(call))
// False, having refused the call, if the object was edited after the version that the command gives.
bool call_check_version(Call *call, int64_t edit_version);

// Takes `reply`, and sends it once calls_stop_awaiting names `subject`, or after a few seconds.
void call_await(Call *call, json_t *reply, int64_t subject);
bool calls_await(const State *state, CommandKind kind, int64_t subject);
// Answers the waiting calls of that kind, with `reply` (borrowed) in place of theirs if it is not NULL.
void calls_stop_awaiting(State *state, CommandKind kind, int64_t subject, json_t *reply);
// Answers all such calls now: what they asked for has been done, though its end has not come.
void calls_stop_all_awaiting(State *state);

void calls_open(State *state);
// Takes the call, which is from the heap.
void calls_add(State *state, Call *call);
// After a commit.
void calls_send_answers(State *state);
// Fails every open call with `why`.
void calls_close(State *state, const Error *why);
// From any thread: fails and frees a call that was never added.
void call_reject(Call *call, const Error *why);
