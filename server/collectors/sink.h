// What a reader has found in one attempt's output, and its means of being woken. For the collection's thread.
#pragma once

#include "base/transfers.h"
#include "server/collectors/collection.h"

// How near some output came to being the objective. The nearest is the one that the user is shown.
typedef enum { HINT_NOTHING, HINT_OUTPUT, HINT_SIMILAR, HINT_NAME, HINT_VALUE } HintRank;

typedef struct MetricSink MetricSink;
struct MetricSink {
    char **names;       // NULL-terminated, the objective first
    size_t step_metric; // as in CollectionRequest
    size_t line_limit;
    bool finishing; // the writers are gone
    Micros now;     // the time of arrival
    MetricBatch found;
    size_t report_start; // in `found`
    bool has_objective;
    char *problem, *hint;
    int64_t problems;
    HintRank hint_rank;

    // Ask for a read when the file or folder appears or changes; after a delay.
    void (*watch)(MetricSink *sink, const char *path);
    void (*wake)(MetricSink *sink, Micros delay);
    Transfers *transfers;
};

// `cursor` may be NULL.
void sink_init(MetricSink *sink, const char *const *names, const json_t *cursor);
void sink_free(MetricSink *sink);
// Moves the measurements into a new batch, whose cursor takes `position`.
MetricBatch *sink_take(MetricSink *sink, json_t *position, bool last);

// The position of a declared metric, or -1.
int sink_find(const MetricSink *sink, const char *name, size_t length);
// Takes measurement.text. A time of 0 becomes the time of arrival.
void sink_add(MetricSink *sink, Measurement measurement);
// What is added next belongs to a new report, as does a metric that the present one has already.
void sink_end_report(MetricSink *sink);
// Whether a reader should end its step, so that a batch stays quick to commit.
bool sink_is_full(const MetricSink *sink);
// Something was skipped. The first is kept, and the others are counted.
PRINTF_LIKE(2) void sink_problem(MetricSink *sink, const char *format, ...);
// Why the objective was not read, in case it never is. Replaces a hint that is no nearer.
PRINTF_LIKE(3) void sink_hint(MetricSink *sink, HintRank rank, const char *format, ...);
bool sink_wants_hint(const MetricSink *sink, HintRank rank);
