#include "server/controller/core/state.h"

#include <sys/param.h>

#define LONG_TURN (2 * TIME_SLICE)

typedef struct {
    Effect *run;
    int64_t id;
} Deferred;

typedef ARRAY(Deferred) Agenda;

struct Turn {
    Micros began; // 0 between turns
    Agenda saves, effects;
    Task *end;
    void *argument;
};

void state_open(State *state, Task *end_turn, void *argument) {
    state->turn = NEW(struct Turn);
    *state->turn = (struct Turn){.end = end_turn, .argument = argument};
}

void state_clear(State *state) {
    array_free(&state->turn->saves);
    array_free(&state->turn->effects);
    free(state->turn);
}

void state_after_commit(State *state, Effect *effect, int64_t id) {
    array_push(&state->turn->effects, {effect, id});
}

void state_before_commit(State *state, Effect *save, int64_t id) {
    array_push(&state->turn->saves, {save, id});
}

// What they add meanwhile waits for the next call.
static bool run_all(State *state, Agenda *agenda) {
    Agenda due = *agenda;
    *agenda = (Agenda){0};
    bool any = due.count;
    array_each (deferred, &due)
        deferred->run(state, deferred->id);
    array_free(&due);
    return any;
}

void state_save(State *state) {
    run_all(state, &state->turn->saves);
}

bool state_run_effects(State *state) {
    return run_all(state, &state->turn->effects);
}

void state_begin_turn(State *state) {
    if (!state->turn->began)
        state->turn->began = clock_steady();
}

void state_end_turn_if_long(State *state) {
    if (clock_steady() - state->turn->began > LONG_TURN)
        state->turn->end(state->turn->argument);
}

void state_turn_has_ended(State *state) {
    int64_t *longest = &state->figures.longest_turn_micros;
    Micros length = clock_steady() - state->turn->began;
    *longest = MAX(*longest, length);
    state->turn->began = 0;
}

typedef struct {
    State *state;
    EventHandler *apply;
    Task *release;
    void *event;
} PostedEvent;

static void take_event(void *argument) {
    AUTO_FREE PostedEvent *posted = argument;
    State *state = posted->state;
    if (!state->closed) {
        state_begin_turn(state);
        posted->apply(state, posted->event);
    }
    if (posted->release)
        posted->release(posted->event);
    if (!state->closed)
        state_end_turn_if_long(state);
}

void state_post(State *state, EventHandler *apply, Task *release, void *event) {
    loop_post(state->loop, take_event, memory_copy(&(PostedEvent){state, apply, release, event}, sizeof(PostedEvent)));
}
