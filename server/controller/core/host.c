#include "server/controller/core/host.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/number.h"
#include "base/text.h"
#include "server/runners/gpus.h"

enum { RESERVED_DESCRIPTORS = 64 }; // for databases, logs and threads

struct Host {
    size_t running, slots;
    Gpus gpus;
    Map exclusive; // by path or port
};

void host_open(State *state) {
    // Each running trial takes a descriptor, and connections may take half of them.
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    size_t half = descriptors.rlim_cur / 2, affordable = half - MIN(RESERVED_DESCRIPTORS, half * 3 / 4);
    state->host = NEW(struct Host);
    state->host->slots = MIN(state->config->max_running_trials, affordable);
}

void host_free(struct Host *host) {
    gpus_free(&host->gpus);
    map_free(&host->exclusive);
    free(host);
}

typedef struct {
    State *state;
    json_t *ids;
} FoundGpus;

static void take_gpus(State *state, void *event) {
    state->host->gpus.ids = TAKE(((FoundGpus *)event)->ids);
    state->schedule_needed = true;
}

static void free_gpus(void *event) {
    json_decref(((FoundGpus *)event)->ids);
    free(event);
}

// On a worker thread.
static void find_gpus(void *argument) {
    FoundGpus *found = argument;
    found->ids = gpus_find(found->state->config->gpus);
    state_post(found->state, take_gpus, free_gpus, found);
}

bool host_is_full(const State *state) {
    return state->host->running >= state->host->slots;
}

static Room lacking(Room room, char **why, char *text) {
    *why = text;
    return room;
}

Room host_find_room(State *state, const TrialLaunch *launch, bool gpus_reserved, json_t **gpus, char **why) {
    Gpus *all = &state->host->gpus;
    double wanted = gpus_wanted(launch->plan);
    if (wanted && !all->ids) {
        if (!all->finding)
            workers_run(state->file_threads, find_gpus, memory_copy(&(FoundGpus){state}, sizeof(FoundGpus)));
        all->finding = true;
        return lacking(ROOM_LATER, why, text_copy("Waiting for the list of this host's GPUs"));
    }
    json_auto_t *possible = wanted ? gpus_fit(all, launch->plan, true) : NULL;
    json_auto_t *grant = possible && !gpus_reserved ? gpus_fit(all, launch->plan, false) : NULL;
    if (wanted && !possible)
        return lacking(ROOM_NEVER, why,
                       text_format("The trial asks for %s nvidia.com/gpu, but the service has %zu; GPUs come from "
                                   "`gpus` in the configuration, else from CUDA_VISIBLE_DEVICES or nvidia-smi",
                                   number_text(wanted).text, json_array_size(all->ids)));
    if (launch->exclusive && map_get(&state->host->exclusive, TEXT_KEY(launch->exclusive)))
        return lacking(ROOM_LATER, why,
                       text_format("Waiting for %s, which only one trial at a time can use", launch->exclusive));
    if (wanted && !grant)
        return lacking(ROOM_NO_GPU, why,
                       text_format("Waiting for a free GPU: it needs %s of the service's %zu", number_text(wanted).text,
                                   json_array_size(all->ids)));
    if (host_is_full(state))
        return lacking(ROOM_NO_SLOT, why,
                       text_format("Waiting for a free slot: the service's limit is %zu running trials (%s)",
                                   state->host->slots,
                                   state->host->slots == state->config->max_running_trials
                                       ? "maxRunningTrials"
                                       : "for more, raise its limit of open files, ulimit -n"));
    *gpus = json_incref(grant);
    return ROOM_FOUND;
}

void host_take(State *state, const TrialLaunch *launch, const json_t *gpus) {
    struct Host *host = state->host;
    host->running++;
    gpus_hold(&host->gpus, gpus, 1);
    if (launch->exclusive)
        map_put(&host->exclusive, TEXT_KEY(launch->exclusive), host);
}

void host_give_back(State *state, const TrialLaunch *launch, const json_t *gpus) {
    struct Host *host = state->host;
    host->running--;
    gpus_hold(&host->gpus, gpus, -1);
    if (launch->exclusive)
        map_remove(&host->exclusive, TEXT_KEY(launch->exclusive));
}
