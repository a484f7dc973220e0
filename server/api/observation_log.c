#include "server/api/observation_log.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { NODES_PER_ENTRY = 4 }; // what one may come to in the report

// A MetricLog.
typedef struct {
    char *name, *value;
    Micros time; // 0 if it has none
    size_t position;
} Entry;

typedef ARRAY(Entry) Entries;

size_t observation_most_entries(DocLimits limits) {
    return limits.nodes / NODES_PER_ENTRY;
}

static void free_entries(Entries *entries) {
    array_each (entry, entries) {
        free(entry->name);
        free(entry->value);
    }
    array_free(entries);
}

static int earlier_first(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->position > b->position) - (a->position < b->position);
}

static void sort_entries(Entries *entries) {
    if (entries->count)
        qsort(entries->items, entries->count, sizeof(Entry), earlier_first);
}

static bool damaged(Error *error) {
    return error_set(error, ERROR_MALFORMED, "the request is not a valid protocol buffer");
}

// Every field that we know is text or a message. fields[N] receives the last one numbered N + 1; others are skipped.
static bool read_fields(Bytes message, Bytes *fields, size_t count, Error *error) {
    memset(fields, 0, count * sizeof *fields);
    for (WireField field; message.length;) {
        if (!protobuf_take_field(&message, &field) || !field.number ||
            (field.number <= count && field.wire != WIRE_BYTES))
            return damaged(error);
        if (field.number <= count)
            fields[field.number - 1] = field.bytes;
    }
    return true;
}

static char *text_of(Bytes bytes) {
    json_auto_t *text = doc_string_of(bytes.length ? (const char *)bytes.data : "", bytes.length);
    return text_copy(json_string_value(text));
}

// Katib writes the year 1 for a line that has no time.
static bool read_time(Bytes bytes, const char *field, Micros *time, Error *error) {
    AUTO_FREE char *text = text_of(bytes);
    *time = 0;
    const char *end = *text ? clock_parse(text, time) : text;
    if (!end || *end)
        return error_invalid(error, field, "must be a time such as 2025-01-31T12:00:00Z, not \"%.80s\"", text);
    *time = *time > 0 ? *time : 0;
    return true;
}

static bool read_entry(Entries *entries, Bytes message, Error *error) {
    Bytes log[2], metric[2];
    Entry entry = {.position = entries->count};
    if (!read_fields(message, log, COUNT_OF(log), error) || !read_fields(log[1], metric, COUNT_OF(metric), error) ||
        !read_time(log[0], "time_stamp", &entry.time, error))
        return false;
    entry.name = text_of(metric[0]);
    entry.value = text_of(metric[1]);
    array_push(entries, entry);
    return true;
}

// Calls `read` for each field of that number.
static bool read_repeated(Entries *entries, Bytes message, uint64_t number, size_t most,
                          bool (*read)(Entries *, Bytes, size_t, Error *), Error *error) {
    for (WireField field; message.length;)
        if (!protobuf_take_field(&message, &field) || (field.number == number && field.wire != WIRE_BYTES))
            return damaged(error);
        else if (field.number == number && !read(entries, field.bytes, most, error))
            return false;
    return true;
}

static bool read_bounded_entry(Entries *entries, Bytes message, size_t most, Error *error) {
    return entries->count < most
               ? read_entry(entries, message, error)
               : error_set(error, ERROR_TOO_LARGE, "the report has more than the limit of %zu metric logs", most);
}

static bool read_log(Entries *entries, Bytes message, size_t most, Error *error) {
    return read_repeated(entries, message, 1, most, read_bounded_entry, error);
}

// Entries of one time make one point, as the keys of one call of report_metrics do, until a name comes again.
static void make_report(ObservationRequest *request, Entries *entries) {
    bool all_timed = true;
    array_each (entry, entries)
        all_timed &= entry->time != 0;
    if (all_timed)
        sort_entries(entries);
    json_t *points = json_array(), *metrics = NULL;
    Micros time = 0;
    array_each (entry, entries) {
        if (text_equal(entry->value, "unavailable")) // how Katib's collectors say that they found nothing
            continue;
        request->is_unique |= entry->time % SECOND || (time && entry->time && entry->time != time);
        if (!metrics || entry->time != time || json_object_get(metrics, entry->name)) {
            time = entry->time;
            metrics = json_object();
            json_array_append_new(
                points, json_pack("{so ss*}", "metrics", metrics, "time", time ? clock_precise_text(time).text : NULL));
        }
        json_object_set_new(metrics, entry->name, json_string(entry->value));
    }
    request->report = json_pack("{so}", "points", points);
}

bool observation_request_read(ObservationRequest *request, ObservationMethod method, Bytes message, DocLimits limits,
                              Error *error) {
    Bytes fields[4];
    if (!read_fields(message, fields, method == OBSERVATION_GET ? COUNT_OF(fields) : 1, error))
        return false;
    request->trial = text_of(fields[0]);
    if (!*request->trial)
        return error_invalid(error, "trial_name", "is required");
    if (method == OBSERVATION_GET) {
        request->metric = fields[1].length ? text_of(fields[1]) : NULL;
        return read_time(fields[2], "start_time", &request->start, error) &&
               read_time(fields[3], "end_time", &request->end, error);
    }
    if (method == OBSERVATION_DELETE)
        return true;
    __attribute__((cleanup(free_entries))) Entries entries = {0};
    if (!read_repeated(&entries, message, 2, observation_most_entries(limits), read_log, error))
        return false;
    make_report(request, &entries);
    return true;
}

void observation_request_free(ObservationRequest *request) {
    free(request->trial);
    free(request->metric);
    json_decref(request->report);
}

static void add_text(Buffer *out, uint64_t number, const char *text) {
    protobuf_add_bytes(out, number, text, strlen(text));
}

static void write_entry(Buffer *log, const Entry *entry) {
    AUTO_BUFFER Buffer metric = {0}, message = {0};
    add_text(&metric, 1, entry->name);
    add_text(&metric, 2, entry->value);
    add_text(&message, 1, (entry->time % SECOND ? clock_precise_text : clock_text)(entry->time).text);
    protobuf_add_bytes(&message, 2, metric.data, metric.length);
    protobuf_add_bytes(log, 1, message.data, message.length);
}

static Micros time_of(const json_t *point) {
    Micros time = 0;
    clock_parse(doc_text(point, "time") ?: "", &time);
    return time;
}

bool observation_is_wanted(const ObservationRequest *request, const json_t *point) {
    Micros time = time_of(point);
    return (!request->metric || text_equal(request->metric, doc_text(point, "name"))) && time >= request->start &&
           (!request->end || time <= request->end);
}

void observation_reply_write(Buffer *out, const json_t *points) {
    __attribute__((cleanup(free_entries))) Entries entries = {0};
    size_t i;
    json_t *point;
    json_array_foreach (points, i, point)
        array_push(&entries,
                   {text_copy(doc_text(point, "name")), doc_scalar_text(doc_get(point, "value")), time_of(point), i});
    sort_entries(&entries);
    AUTO_BUFFER Buffer log = {0};
    array_each (entry, &entries)
        write_entry(&log, entry);
    protobuf_add_bytes(out, 1, buffer_text(&log), log.length);
}
