#include "server/runners/gpus.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

enum { WHOLE = 1000 };

// `index` is nvidia-smi's for the GPU, or for the GPU that a MIG instance is a part of; NULL if it is unknown.
static void add_gpu(json_t *gpus, const char *id, const char *index) {
    json_t *known;
    size_t i;
    json_array_foreach (gpus, i, known)
        if (text_equal(doc_text(known, "id"), id))
            return;
    json_array_append_new(gpus, json_pack("{so so*}", "id", doc_string(id), "index", doc_string(index)));
}

// From lines such as these, where a GPU that is split is offered only as its parts:
//   GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5d5ba0d6-...)
//     MIG 3g.20gb     Device  0: (UUID: MIG-c6d4f1ef-...)
static json_t *list_devices(void) {
    json_t *gpus = json_array();
    AUTO_BUFFER Buffer list = {.limit = 1 << 20};
    Error error;
    if (!process_run(&(Command){(const char *[]){"nvidia-smi", "-L", NULL}, .timeout = 60 * SECOND}, &list, &error)) {
        log_write(error.code == ERROR_NOT_FOUND ? LOG_DEBUG : LOG_WARNING, NULL, "no GPUs: %s", error.message);
        return gpus;
    }
    char index[16] = "", uuid[128];
    bool last_is_whole = false;
    for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
        const char *named = strstr(line, "(UUID: ");
        if (!named || sscanf(named, "(UUID: %127[^)]", uuid) != 1)
            continue;
        bool is_whole = sscanf(line, "GPU %15[0-9]", index) == 1;
        if (!is_whole && last_is_whole)
            json_array_remove(gpus, json_array_size(gpus) - 1);
        last_is_whole = is_whole;
        add_gpu(gpus, uuid, index);
    }
    return gpus;
}

// People take a number from nvidia-smi, but CUDA counts the fastest GPU first, so it is replaced by the UUID.
static json_t *name_configured(char *const *configured) {
    json_auto_t *devices = *configured ? list_devices() : NULL;
    json_t *gpus = json_array(), *device;
    for (; *configured; configured++) {
        bool found = false;
        size_t i;
        json_array_foreach (devices, i, device)
            if (text_equal(doc_text(device, "index"), *configured)) {
                add_gpu(gpus, doc_text(device, "id"), *configured);
                found = true;
            }
        if (!found)
            add_gpu(gpus, *configured, NULL);
    }
    return gpus;
}

json_t *gpus_find(char *const *configured) {
    AUTO_FREE char *visible = text_copy(getenv("CUDA_VISIBLE_DEVICES"));
    if (configured || !visible)
        return configured ? name_configured(configured) : list_devices();
    json_t *gpus = json_array();
    // These numbers are CUDA's own. As for CUDA, a negative one ends the list.
    for (char *rest = visible, *id; (id = strsep(&rest, ", \r\n")) && *id != '-';)
        if (*id && !text_equal(id, "NoDevFiles"))
            add_gpu(gpus, id, NULL);
    return gpus;
}

double gpus_wanted(const Plan *plan) {
    double total = 0;
    array_each (replica, &plan->replicas)
        total += replica->resources.gpus;
    return total;
}

static json_int_t share_of(const json_t *shares, const char *id) {
    return json_integer_value(json_object_get(shares, id));
}

// The fullest GPU that still has room, which keeps whole ones free for those who need them.
static const char *best_fit(const Gpus *gpus, const json_t *held, const json_t *taken, json_int_t share) {
    const char *best = NULL;
    json_int_t best_load = -1;
    json_t *entry;
    size_t i;
    json_array_foreach (gpus->ids, i, entry) {
        const char *id = doc_text(entry, "id"), *index = doc_text(entry, "index");
        // A grant of an earlier version names the GPU by its index.
        json_int_t load = share_of(held, id) + (index ? share_of(held, index) : 0) + share_of(taken, id);
        if (load + share <= WHOLE && load > best_load) {
            best = id;
            best_load = load;
        }
    }
    return best;
}

json_t *gpus_fit(const Gpus *gpus, const Plan *plan, bool when_idle) {
    json_auto_t *devices = json_object(), *taken = json_object();
    array_each (replica, &plan->replicas) {
        // Less than one GPU is a share of one; more is rounded up to whole ones.
        double wanted = replica->resources.gpus;
        json_int_t share = wanted < 1 ? (json_int_t)fmax(1, floor(wanted * WHOLE + 1e-6)) : WHOLE;
        AUTO_BUFFER Buffer list = {0};
        for (int64_t found = 0; (double)found < wanted; found++) {
            const char *id = best_fit(gpus, when_idle ? NULL : gpus->held, taken, share);
            if (!id)
                return NULL;
            json_object_set_new(taken, id, json_integer(share_of(taken, id) + share));
            buffer_format(&list, "%s%s", found ? "," : "", id);
        }
        json_object_set_new(devices, replica->name, json_string(buffer_text(&list)));
    }
    return json_pack("{s:O, s:O}", "devices", devices, "shares", taken);
}

void gpus_hold(Gpus *gpus, const json_t *grant, int sign) {
    const char *id;
    json_t *share;
    json_object_foreach (json_object_get(grant, "shares"), id, share) {
        if (!gpus->held)
            gpus->held = json_object();
        json_object_set_new(gpus->held, id, json_integer(share_of(gpus->held, id) + sign * json_integer_value(share)));
    }
}

void gpus_free(Gpus *gpus) {
    json_decref(gpus->ids);
    json_decref(gpus->held);
}
