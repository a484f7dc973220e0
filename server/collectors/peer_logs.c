#include "server/collectors/peer_logs.h"

#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

enum { LIST_BYTES = 1 << 20 };

struct PeerLogs {
    const CollectorType *type;
    char *attempt_folder;
    json_t *collector;
    json_t *resumed; // name → position
    Map readers;     // by name; the one that was read last is the newest
};

PeerLogs *peer_logs_open(const CollectorType *type, const CollectionRequest *request, const json_t *positions) {
    return memory_copy(&(PeerLogs){type, text_copy(request->attempt_folder), json_deep_copy(request->collector),
                                   json_deep_copy(positions)},
                       sizeof(PeerLogs));
}

static void open_listed(PeerLogs *logs, MetricSink *sink) {
    AUTO_FREE char *path = text_format("%s/" METRICS_LOGS, logs->attempt_folder);
    AUTO_BUFFER Buffer list = {.limit = LIST_BYTES};
    file_read(path, &list, &(Error){0});
    for (char *rest = list.data, *name; (name = strsep(&rest, "\n")) && *name;) {
        CollectionRequest request = {.collector = logs->collector,
                                     .names = (const char *const *)sink->names,
                                     .attempt_folder = logs->attempt_folder,
                                     .primary_log = name};
        if (!map_get(&logs->readers, TEXT_KEY(name)))
            map_put(&logs->readers, TEXT_KEY(name),
                    logs->type->open(&request, json_object_get(logs->resumed, name), sink));
    }
}

bool peer_logs_read(PeerLogs *logs, MetricSink *sink) {
    open_listed(logs, sink);
    if (sink_is_full(sink))
        return logs->readers.count;
    map_each (entry, &logs->readers) {
        if (!logs->type->read(entry->value, sink) && !sink_is_full(sink))
            continue;
        // The step is used up. This log goes to the back, so that it does not keep the others waiting.
        AUTO_FREE char *name = text_slice(entry->key, entry->length);
        void *reader = map_remove(&logs->readers, TEXT_KEY(name));
        map_put(&logs->readers, TEXT_KEY(name), reader);
        return true;
    }
    return false;
}

json_t *peer_logs_positions(const PeerLogs *logs) {
    json_t *positions = json_deep_copy(logs->resumed);
    map_each (entry, &logs->readers) {
        positions = positions ?: json_object();
        json_object_setn_new(positions, entry->key, entry->length, logs->type->position(entry->value));
    }
    return positions;
}

void peer_logs_close(PeerLogs *logs) {
    map_each (entry, &logs->readers)
        logs->type->close(entry->value);
    map_free(&logs->readers);
    json_decref(logs->collector);
    json_decref(logs->resumed);
    free(logs->attempt_folder);
    free(logs);
}
