#include "server/runners/gpus.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

enum { WHOLE = 1000 };

static void add_id(json_t *ids, const char *id) {
    json_t *known;
    size_t i;
    json_array_foreach (ids, i, known)
        if (text_equal(json_string_value(known), id))
            return;
    json_array_append_new(ids, doc_string(id));
}

json_t *gpus_find(char *const *configured) {
    json_t *ids = json_array();
    for (char *const *id = configured; id && *id; id++)
        add_id(ids, *id);
    if (configured)
        return ids;
    AUTO_BUFFER Buffer list = {.limit = 1 << 16};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    Command query = {(const char *[]){"nvidia-smi", "--query-gpu=index", "--format=csv,noheader", NULL},
                     .timeout = 60 * SECOND};
    Error error;
    if (visible) {
        buffer_add(&list, visible);
    } else if (!process_run(&query, &list, &error)) {
        log_write(error.code == ERROR_NOT_FOUND ? LOG_DEBUG : LOG_WARNING, NULL, "no GPUs: %s", error.message);
        return ids;
    }
    // As for CUDA, a negative id ends the list.
    for (char *rest = list.data, *id; rest && (id = strsep(&rest, ", \r\n")) && *id != '-';)
        if (*id && !text_equal(id, "NoDevFiles"))
            add_id(ids, id);
    return ids;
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
        const char *id = json_string_value(entry);
        json_int_t load = share_of(held, id) + share_of(taken, id);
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
