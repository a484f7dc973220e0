#include "server/collectors/sink.h"

#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"

enum { BATCH_MEASUREMENTS = 2000 };
// A bar draws a batch's value once or twice, and an epoch's all through the next epoch.
enum { MOST_FLEETING_DRAWS = 3 };

static void free_measurements(MetricBatch *batch) {
    array_each (measurement, &batch->measurements)
        free(measurement->text);
    array_free(&batch->measurements);
}

void metric_batch_free(MetricBatch *batch) {
    if (!batch)
        return;
    free_measurements(batch);
    json_decref(batch->cursor);
    free(batch->problem);
    free(batch->hint);
    free(batch);
}

void sink_init(MetricSink *sink, const char *const *names, const json_t *cursor) {
    size_t count = 0;
    while (names[count])
        count++;
    *sink = (MetricSink){.names = NEW_ARRAY(char *, count + 1),
                         .has_objective = json_is_true(doc_get(cursor, "hasObjective")),
                         .problem = text_copy(doc_text(cursor, "problem")),
                         .problems = doc_integer(cursor, "problems", 0)};
    sink->line = 1;
    sink->traces = NEW_ARRAY(MetricTrace, count);
    for (size_t i = 0; i < count; i++) {
        sink->names[i] = text_copy(names[i]);
        sink->traces[i].latest = json_integer_value(json_object_get(doc_get(cursor, "latest"), names[i]));
    }
    const json_t *keys = doc_get(cursor, "problemKeys");
    for (; sink->problem_kinds < MIN(json_array_size(keys), MOST_PROBLEM_KINDS); sink->problem_kinds++)
        sink->problem_keys[sink->problem_kinds] = json_integer_value(json_array_get(keys, sink->problem_kinds));
}

void sink_free(MetricSink *sink) {
    for (char **name = sink->names; *name; name++)
        free(*name);
    free(sink->names);
    free(sink->traces);
    free_measurements(&sink->found);
    free(sink->problem);
    free(sink->hint);
}

static json_t *make_cursor(const MetricSink *sink, json_t *position) {
    json_t *latest = json_object(), *keys = json_array();
    for (size_t i = 0; sink->names[i]; i++)
        if (sink->traces[i].latest)
            json_object_set_new(latest, sink->names[i], json_integer((json_int_t)sink->traces[i].latest));
    for (size_t i = 0; i < sink->problem_kinds; i++)
        json_array_append_new(keys, json_integer((json_int_t)sink->problem_keys[i]));
    return json_pack("{so sb so ss* sI so}", "position", position, "hasObjective", sink->has_objective, "latest",
                     latest, "problem", sink->problem, "problems", (json_int_t)sink->problems, "problemKeys", keys);
}

MetricBatch *sink_take(MetricSink *sink, json_t *position, bool last) {
    sink_end_report(sink);
    MetricBatch *batch = NEW(MetricBatch);
    *batch = sink->found;
    sink->found = (MetricBatch){0};
    sink->report_start = 0;
    batch->last = last;
    batch->cursor = position ? make_cursor(sink, position) : NULL;
    long long untold = sink->problems - (int64_t)MAX(sink->problem_kinds, 1);
    batch->problem = untold > 0 ? text_format("%s (and %lld more)", sink->problem, untold) : text_copy(sink->problem);
    if (last && !sink->has_objective)
        batch->hint = batch->problem && sink->hint && sink->hint_rank != HINT_SETTING
                          ? text_format("%s; %s", batch->problem, sink->hint)
                          : text_copy(sink->hint ? sink->hint : batch->problem);
    return batch;
}

int sink_find(const MetricSink *sink, const char *name, size_t length) {
    for (int i = 0; sink->names[i]; i++)
        if (strlen(sink->names[i]) == length && memcmp(sink->names[i], name, length) == 0)
            return i;
    return -1;
}

static uint64_t hash_of(const Measurement *measurement) {
    uint64_t value = measurement->text ? hash_bytes(measurement->text, strlen(measurement->text))
                                       : hash_bytes(&measurement->value, sizeof measurement->value);
    return (value + (uint64_t)measurement->step * 2) | 1;
}

void sink_add(MetricSink *sink, Measurement measurement) {
    MetricTrace *trace = &sink->traces[measurement.metric], before = *trace;
    *trace = (MetricTrace){hash_of(&measurement), sink->line, sink->row, 1};
    if (sink->redrawing && trace->latest == before.latest) {
        trace->draws += before.draws;
        free(measurement.text);
        return;
    }
    measurement.overdraws = sink->redrawing && before.draws && before.draws <= MOST_FLEETING_DRAWS &&
                            before.row == sink->row && before.met_at != sink->line;
    if (!measurement.time)
        measurement.time = sink->now;
    sink->has_objective |= measurement.metric == 0;
    for (size_t i = sink->report_start; i < sink->found.measurements.count; i++)
        if (sink->found.measurements.items[i].metric == measurement.metric) {
            sink_end_report(sink);
            break;
        }
    array_push(&sink->found.measurements, measurement);
}

void sink_end_report(MetricSink *sink) {
    size_t first = sink->report_start, end = sink->found.measurements.count;
    if (end > first)
        measurements_join(sink->found.measurements.items + first, end - first, sink->step_metric);
    sink->report_start = end;
}

void sink_start_line(MetricSink *sink, bool redrawing) {
    sink_end_report(sink);
    sink->line++;
    sink->redrawing = redrawing;
    if (!redrawing)
        sink->row = sink->line;
}

bool sink_has_met(const MetricSink *sink, size_t metric) {
    return sink->traces[metric].met_at == sink->line;
}

bool sink_is_full(const MetricSink *sink) {
    return sink->found.measurements.count >= BATCH_MEASUREMENTS;
}

// Messages quote the trial's output, which may be any bytes.
__attribute__((format(printf, 2, 0))) static void write_message(char **slot, const char *format, va_list arguments) {
    AUTO_FREE char *message = text_vformat(format, arguments);
    json_auto_t *valid = doc_string(message);
    text_assign(slot, json_string_value(valid));
}

__attribute__((format(printf, 3, 0))) static void add_problem(MetricSink *sink, bool of_other_metric,
                                                              const char *format, va_list arguments) {
    uint64_t key = hash_bytes(format, strlen(format)) + of_other_metric;
    sink->problems++;
    for (size_t i = 0; i < sink->problem_kinds; i++)
        if (sink->problem_keys[i] == key)
            return;
    if (sink->problem_kinds >= (of_other_metric ? MOST_PROBLEM_KINDS / 2 : MOST_PROBLEM_KINDS))
        return;
    sink->problem_keys[sink->problem_kinds++] = key;
    AUTO_FREE char *earlier = TAKE(sink->problem), *message = NULL;
    write_message(&message, format, arguments);
    sink->problem = earlier ? text_format("%s. Also: %s", earlier, message) : TAKE(message);
}

void sink_problem(MetricSink *sink, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_problem(sink, false, format, arguments);
    va_end(arguments);
}

void sink_skip(MetricSink *sink, size_t metric, const char *format, ...) {
    sink->traces[metric].met_at = sink->line;
    va_list arguments;
    va_start(arguments, format);
    add_problem(sink, metric > 0, format, arguments);
    va_end(arguments);
}

bool sink_wants_hint(const MetricSink *sink, HintRank rank) {
    return !sink->has_objective && rank >= sink->hint_rank;
}

void sink_hint(MetricSink *sink, HintRank rank, const char *format, ...) {
    if (!sink_wants_hint(sink, rank))
        return;
    sink->hint_rank = rank;
    va_list arguments;
    va_start(arguments, format);
    write_message(&sink->hint, format, arguments);
    va_end(arguments);
}
