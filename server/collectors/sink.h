// What a reader has found in one attempt's output, and its means of being woken. For the collection's thread.
#pragma once

#include "base/transfers.h"
#include "server/collectors/collection.h"

// How near some output came to being the objective. The nearest is the one that the user is shown.
typedef enum { HINT_NOTHING, HINT_OUTPUT, HINT_SIMILAR, HINT_NAME, HINT_VALUE, HINT_SETTING } HintRank;

enum { MOST_PROBLEM_KINDS = 6 };

// What is remembered of one metric.
typedef struct {
    uint64_t latest; // a hash of its latest measurement; 0 for none
    uint64_t met_at; // the line on which it was last taken or refused
    uint64_t row;    // the sink's, when it was last taken
    uint64_t draws;  // how often that row has shown its latest value
} MetricTrace;

typedef struct MetricSink MetricSink;
struct MetricSink {
    char **names;           // NULL-terminated, the objective first
    size_t step_metric;     // as in CollectionRequest
    bool numeric_objective; // likewise
    size_t line_limit;
    bool finishing; // the writers are gone
    Micros now;     // the time of arrival
    MetricBatch found;
    size_t report_start; // in `found`
    MetricTrace *traces; // as `names`
    uint64_t line;       // counts from 1
    uint64_t row;        // the last line that was not drawn over an earlier one
    bool redrawing;      // the line is drawn over an earlier one, so a value that it repeats is no new measurement
    bool has_objective;
    char *problem, *hint;
    int64_t problems;
    uint64_t problem_keys[MOST_PROBLEM_KINDS]; // of the kinds that `problem` has an example of
    size_t problem_kinds;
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
// Ends the report, and starts a line.
void sink_start_line(MetricSink *sink, bool redrawing);
// Whether the present line had a value of the metric, taken or not.
bool sink_has_met(const MetricSink *sink, size_t metric);

// Something was skipped. The first of each `format` is kept, and the others are counted.
PRINTF_LIKE(2) void sink_problem(MetricSink *sink, const char *format, ...);
// The same for a value of a metric. The objective's are kept apart from the others', so that those do not hide them.
PRINTF_LIKE(3) void sink_skip(MetricSink *sink, size_t metric, const char *format, ...);
// Why the objective was not read, in case it never is. Replaces a hint that is no nearer.
PRINTF_LIKE(3) void sink_hint(MetricSink *sink, HintRank rank, const char *format, ...);
bool sink_wants_hint(const MetricSink *sink, HintRank rank);
