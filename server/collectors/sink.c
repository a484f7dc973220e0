#include "server/collectors/sink.h"

#include <string.h>

#include "base/text.h"

enum { BATCH_MEASUREMENTS = 2000 };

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
    for (size_t i = 0; i < count; i++)
        sink->names[i] = text_copy(names[i]);
}

void sink_free(MetricSink *sink) {
    for (char **name = sink->names; *name; name++)
        free(*name);
    free(sink->names);
    free_measurements(&sink->found);
    free(sink->problem);
    free(sink->hint);
}

MetricBatch *sink_take(MetricSink *sink, json_t *position, bool last) {
    sink_end_report(sink);
    MetricBatch *batch = NEW(MetricBatch);
    *batch = sink->found;
    sink->found = (MetricBatch){0};
    sink->report_start = 0;
    batch->last = last;
    if (position)
        batch->cursor = json_pack("{so sb ss* sI}", "position", position, "hasObjective", sink->has_objective,
                                  "problem", sink->problem, "problems", (json_int_t)sink->problems);
    batch->problem = sink->problems > 1
                         ? text_format("%s (and %lld more)", sink->problem, (long long)sink->problems - 1)
                         : text_copy(sink->problem);
    if (last && !sink->has_objective)
        batch->hint = text_copy(sink->hint);
    return batch;
}

int sink_find(const MetricSink *sink, const char *name, size_t length) {
    for (int i = 0; sink->names[i]; i++)
        if (strlen(sink->names[i]) == length && memcmp(sink->names[i], name, length) == 0)
            return i;
    return -1;
}

void sink_add(MetricSink *sink, Measurement measurement) {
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
    Measurement *all = sink->found.measurements.items;
    for (size_t i = first + 1; sink->step_metric && i < end; i++) {
        if (all[i].metric != sink->step_metric)
            continue;
        Measurement step = all[i];
        memmove(&all[first + 1], &all[first], (i - first) * sizeof step);
        all[first] = step;
    }
    for (size_t i = first + 1; i < end; i++)
        all[i].same_report = true;
    sink->report_start = end;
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

void sink_problem(MetricSink *sink, const char *format, ...) {
    if (sink->problems++)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_message(&sink->problem, format, arguments);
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
