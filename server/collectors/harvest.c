#include "server/collectors/harvest.h"

#include <string.h>

#include "base/text.h"

static void free_points(MetricBatch *batch) {
    array_each (point, &batch->points)
        free(point->text);
    array_free(&batch->points);
}

void metric_batch_free(MetricBatch *batch) {
    if (!batch)
        return;
    free_points(batch);
    json_decref(batch->cursor);
    free(batch->problem);
    free(batch->hint);
    free(batch);
}

void harvest_init(Harvest *harvest, const char *const *names, const json_t *cursor) {
    size_t count = 0;
    while (names[count])
        count++;
    *harvest = (Harvest){.names = NEW_ARRAY(char *, count + 1),
                         .has_objective = json_is_true(doc_get(cursor, "hasObjective")),
                         .problem = text_copy(doc_text(cursor, "problem")),
                         .problems = doc_integer(cursor, "problems", 0)};
    for (size_t i = 0; i < count; i++)
        harvest->names[i] = text_copy(names[i]);
}

void harvest_free(Harvest *harvest) {
    for (char **name = harvest->names; *name; name++)
        free(*name);
    free(harvest->names);
    free_points(&harvest->found);
    free(harvest->problem);
    free(harvest->hint);
}

MetricBatch *harvest_take(Harvest *harvest, json_t *position, bool last) {
    MetricBatch *batch = NEW(MetricBatch);
    *batch = harvest->found;
    harvest->found = (MetricBatch){0};
    batch->last = last;
    if (position)
        batch->cursor = json_pack("{so sb ss* sI}", "position", position, "hasObjective", harvest->has_objective,
                                  "problem", harvest->problem, "problems", (json_int_t)harvest->problems);
    batch->problem = harvest->problems > 1
                         ? text_format("%s (and %lld more)", harvest->problem, (long long)harvest->problems - 1)
                         : text_copy(harvest->problem);
    if (last && !harvest->has_objective)
        batch->hint = text_copy(harvest->hint);
    return batch;
}

int harvest_find(const Harvest *harvest, const char *name, size_t length) {
    for (int i = 0; harvest->names[i]; i++)
        if (strlen(harvest->names[i]) == length && memcmp(harvest->names[i], name, length) == 0)
            return i;
    return -1;
}

void harvest_add(Harvest *harvest, MetricPoint point) {
    if (!point.time)
        point.time = harvest->now;
    harvest->has_objective |= point.metric == 0;
    array_push(&harvest->found.points, point);
}

// Messages quote the trial's output, which may be any bytes.
__attribute__((format(printf, 2, 0))) static void write_message(char **slot, const char *format, va_list arguments) {
    AUTO_FREE char *message = text_vformat(format, arguments);
    json_auto_t *valid = doc_string(message);
    text_assign(slot, json_string_value(valid));
}

void harvest_problem(Harvest *harvest, const char *format, ...) {
    if (harvest->problems++)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_message(&harvest->problem, format, arguments);
    va_end(arguments);
}

bool harvest_wants_hint(const Harvest *harvest, HintRank rank) {
    return !harvest->has_objective && rank >= harvest->hint_rank;
}

void harvest_hint(Harvest *harvest, HintRank rank, const char *format, ...) {
    if (!harvest_wants_hint(harvest, rank))
        return;
    harvest->hint_rank = rank;
    va_list arguments;
    va_start(arguments, format);
    write_message(&harvest->hint, format, arguments);
    va_end(arguments);
}
