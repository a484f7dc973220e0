// The TensorFlowEvent collector, which follows every event file below a folder.
#include <fts.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/collectors/event_format.h"
#include "server/collectors/tail.h"
#include "server/collectors/values.h"

enum { MOST_ENTRIES = 20000, MOST_FILES = 1000, RECORD_BYTES = 64 << 20, LISTED_TAG_BYTES = 400 };

typedef struct {
    char *path;
    Tail tail;
    bool pending; // not yet read to its end in this pass
} EventFile;

typedef struct {
    char *folder;
    json_t *resumed; // key → position, for the files not met since the reader was opened
    Map files;       // by path
    bool in_pass, final_pass, told_limit, told_mixture;
    char *objective_folder; // where the objective was first found
    Buffer tags;            // those met so far, for the hint
} EventReader;

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Visits folders and event files in order of name, which is the order of their creation. False at a limit.
static bool walk(const char *folder, void (*visit)(void *context, const char *path, bool is_folder), void *context) {
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return true;
    size_t entries = 0, files = 0;
    FTSENT *entry;
    while ((entry = fts_read(tree)) && entries++ < MOST_ENTRIES && files < MOST_FILES) {
        bool is_events = entry->fts_info == FTS_F && strstr(entry->fts_name, "tfevents");
        files += is_events;
        if (is_events || entry->fts_info == FTS_D)
            visit(context, entry->fts_path, !is_events);
    }
    fts_close(tree);
    return !entry;
}

// A path may be any bytes, and a JSON key may not.
static char *key_of(const char *path) {
    return text_format("%llx", (unsigned long long)hash_bytes(TEXT_KEY(path)));
}

static void mark_file(void *positions, const char *path, bool is_folder) {
    AUTO_FREE char *key = key_of(path);
    if (!is_folder)
        json_object_set_new(positions, key, tail_mark(path));
}

static json_t *mark_events(const char *path) {
    json_auto_t *positions = json_object();
    walk(path, mark_file, positions);
    return json_object_size(positions) ? TAKE(positions) : NULL;
}

typedef struct {
    EventReader *reader;
    MetricSink *sink;
    const char *folder; // of the file being read
} Visit;

static void meet(void *context, const char *path, bool is_folder) {
    Visit *visit = context;
    EventReader *reader = visit->reader;
    if (is_folder) {
        visit->sink->watch(visit->sink, path);
        return;
    }
    EventFile *file = map_get(&reader->files, TEXT_KEY(path));
    if (!file) {
        AUTO_FREE char *key = key_of(path);
        map_put(&reader->files, TEXT_KEY(path), file = NEW(EventFile));
        *file = (EventFile){text_copy(path), tail_from_json(json_object_get(reader->resumed, key))};
        json_object_del(reader->resumed, key);
    }
    file->pending = true;
}

// A name is a tag, or FOLDER/TAG where the path of the file's folder ends in FOLDER.
static bool names_tag(const char *name, const char *folder, Bytes tag) {
    size_t length = strlen(name), folder_length = strlen(folder);
    if (length < tag.length || memcmp(name + length - tag.length, tag.data, tag.length) != 0)
        return false;
    if (length == tag.length)
        return true;
    size_t prefix = length - tag.length - 1;
    return name[prefix] == '/' && prefix < folder_length && folder[folder_length - prefix - 1] == '/' &&
           memcmp(folder + folder_length - prefix, name, prefix) == 0;
}

static void list_tag(EventReader *reader, MetricSink *sink, Bytes tag) {
    if (sink->has_objective || reader->tags.length > LISTED_TAG_BYTES)
        return;
    AUTO_FREE char *entry = text_format(" \"%.*s\"", (int)MIN(tag.length, LISTED_TAG_BYTES), tag.data);
    if (strstr(buffer_text(&reader->tags), entry))
        return;
    buffer_add(&reader->tags, entry);
    sink_hint(sink, HINT_SIMILAR, "no scalar has the tag \"%s\"; the event files have%s", sink->names[0],
              buffer_text(&reader->tags));
}

// Keras writes the same tags to train/ and validation/, and the better of the two would rank the trial.
static void check_mixture(EventReader *reader, MetricSink *sink, const char *folder) {
    if (!reader->objective_folder)
        reader->objective_folder = text_copy(folder);
    if (reader->told_mixture || text_equal(reader->objective_folder, folder))
        return;
    reader->told_mixture = true;
    sink_problem(sink, "%s mixes the values in %s and %s; name it as in %s/%s to read one folder", sink->names[0],
                 reader->objective_folder, folder, basename(folder), sink->names[0]);
}

static void read_summary(void *context, const Summary *summary) {
    Visit *visit = context;
    if (!summary->is_scalar)
        return;
    for (size_t metric = 0; visit->sink->names[metric]; metric++) {
        if (!names_tag(visit->sink->names[metric], visit->folder, summary->tag))
            continue;
        if (metric == 0)
            check_mixture(visit->reader, visit->sink, visit->folder);
        sink_add(visit->sink, (Measurement){.metric = metric,
                                            .value = summary->value,
                                            .has_step = true,
                                            .step = summary->step,
                                            .time = value_time(summary->wall_time)});
    }
    list_tag(visit->reader, visit->sink, summary->tag);
}

// Returns the number of bytes used. *needed is the size of a record that is in the file but not all in the chunk.
// After damage it tries every byte as the start of a record, so only the damaged records are lost.
static size_t read_records(Visit *visit, EventFile *file, const Chunk *chunk, size_t *needed) {
    size_t at = 0;
    while (at < chunk->length) {
        const uint8_t *record = (const uint8_t *)chunk->data + at;
        uint64_t length = 0;
        const char *damage = NULL;
        if (at + RECORD_HEADER_BYTES <= chunk->length && !record_header(record, &length))
            damage = "is corrupt";
        else if (length > RECORD_BYTES)
            damage = "has a record larger than the limit of 64 MiB";
        size_t size = RECORD_HEADER_BYTES + length + RECORD_FOOTER_BYTES;
        Bytes payload = {record + MIN(RECORD_HEADER_BYTES, chunk->length - at), length};
        if (!damage && at + size > chunk->length) {
            bool written = (int64_t)(at + size) <= chunk->available;
            if (written)
                *needed = size;
            if (written || !visit->sink->finishing)
                break;
            damage = "is truncated";
        } else if (!damage && !record_is_intact(payload)) {
            damage = "is corrupt";
        }
        if (damage && !file->tail.skipping)
            sink_problem(visit->sink, "the event file %s %s at byte %lld; the measurements there were skipped",
                         basename(file->path), damage, (long long)file->tail.offset + (long long)at);
        file->tail.skipping = damage != NULL;
        if (!damage)
            event_each_summary(payload, read_summary, visit);
        sink_end_report(visit->sink);
        at += damage ? 1 : size;
        if (sink_is_full(visit->sink))
            break;
    }
    return at;
}

// Returns the number of bytes used.
static size_t read_file(EventReader *reader, EventFile *file, MetricSink *sink) {
    AUTO_FREE char *folder = text_slice(file->path, basename(file->path) - file->path);
    for (size_t length = strlen(folder); length && folder[length - 1] == '/';)
        folder[--length] = '\0';
    AUTO_CHUNK Chunk chunk = {0};
    size_t used = 0;
    file->pending = false;
    for (size_t most = STEP_BYTES; most && !used && tail_read(&file->tail, file->path, most, &chunk, sink);) {
        most = 0;
        used = read_records(&(Visit){reader, sink, folder}, file, &chunk, &most);
        tail_advance(&file->tail, &chunk, used);
        file->pending = used && (int64_t)used < chunk.available;
    }
    return used;
}

// A pass lists the folder and then reads each file to its end, over as many steps as that takes.
static bool read_events(void *state, MetricSink *sink) {
    EventReader *reader = state;
    bool continued = reader->in_pass;
    if (!continued) {
        sink->watch(sink, reader->folder);
        reader->final_pass = sink->finishing;
        if (!walk(reader->folder, meet, &(Visit){reader, sink}) && !reader->told_limit) {
            reader->told_limit = true;
            sink_problem(sink, "%s has more than the limit of %d event files or %d entries; the rest is not read",
                         reader->folder, MOST_FILES, MOST_ENTRIES);
        }
    }
    size_t used = 0;
    map_each (entry, &reader->files) {
        EventFile *file = entry->value;
        while (file->pending) {
            if (used >= STEP_BYTES / 2 || (used && sink_is_full(sink)))
                return reader->in_pass = true;
            used += read_file(reader, file, sink);
        }
    }
    reader->in_pass = false;
    sink_hint(sink, HINT_NOTHING, "%s has no %s", reader->folder,
              reader->files.count ? "new scalar summaries" : "file with tfevents in its name");
    // What changed during a long pass woke no new one.
    return continued && !reader->final_pass;
}

static void *open_events(const CollectionRequest *request, const json_t *position, MetricSink *sink) {
    if (!request->source_path)
        return NULL;
    EventReader *reader = NEW(EventReader);
    reader->folder = text_copy(request->source_path);
    reader->resumed = position ? json_deep_copy(position) : json_object();
    return reader;
}

static json_t *events_position(const void *state) {
    const EventReader *reader = state;
    json_t *positions = json_deep_copy(reader->resumed);
    map_each (entry, &reader->files) {
        const EventFile *file = entry->value;
        AUTO_FREE char *key = key_of(file->path);
        json_object_set_new(positions, key, tail_to_json(&file->tail));
    }
    return positions;
}

static void close_events(void *state) {
    EventReader *reader = state;
    map_each (entry, &reader->files) {
        free(((EventFile *)entry->value)->path);
        free(entry->value);
    }
    map_free(&reader->files);
    json_decref(reader->resumed);
    buffer_free(&reader->tags);
    free(reader->objective_folder);
    free(reader->folder);
    free(reader);
}

static void admit_events(json_t *spec, Faults *faults) {
    collector_admit_path(spec, "/var/log/katib/tfevent/", "Directory", faults);
    if (json_string_length(doc_get(spec, "source.fileSystemPath.format")))
        faults_error(faults, "source.fileSystemPath.format", "must be left out for the TensorFlowEvent collector");
}

const CollectorType event_collector = {
    .name = "TensorFlowEvent",
    .source = SOURCE_FILES,
    .sources = {"fileSystemPath"},
    .admit = admit_events,
    .mark = mark_events,
    .open = open_events,
    .read = read_events,
    .position = events_position,
    .close = close_events,
};
