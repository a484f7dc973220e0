// This machine's slots and GPUs, and the paths and ports that only one trial at a time can use.
#pragma once

#include "server/controller/core/state.h"
#include "server/spec/trial.h"

typedef enum {
    ROOM_FOUND,
    ROOM_NEVER, // it asks for more than there is
    ROOM_NO_SLOT,
    ROOM_NO_GPU,
    ROOM_LATER, // for any other reason
} Room;

void host_open(State *state);
void host_free(struct Host *host);

// With ROOM_FOUND, *gpus is the grant, or NULL if the trial needs none; otherwise *why says what is lacking. Both are
// the caller's. With `gpus_reserved`, the free GPUs are kept for an earlier trial.
Room host_find_room(State *state, const TrialLaunch *launch, bool gpus_reserved, json_t **gpus, char **why);
bool host_is_full(const State *state);
// These count an attempt in and out.
void host_take(State *state, const TrialLaunch *launch, const json_t *gpus);
void host_give_back(State *state, const TrialLaunch *launch, const json_t *gpus);
