// How the lines of a log or file are meant to be read, and what to tell a user whose lines are written otherwise.
#pragma once

#include "server/collectors/sink.h"

typedef enum {
    STYLE_EQUALS, // these three are values of source.filter.style
    STYLE_COLON,
    STYLE_JSON,
    STYLE_FILTERS,
    STYLE_JSON_FILE,
    STYLE_CSV_FILE,
} LineStyle;

// Of a metricsCollectorSpec that was admitted.
LineStyle line_style_of(const json_t *spec);
// Checks source.filter and, if the spec `has_file`, the file's format.
void line_style_admit(json_t *spec, bool has_file, Faults *faults);
// What would be read as the metric `name`, for the caller to free.
char *line_style_example(const json_t *spec, const char *name);

// After a line was read: tells of each metric that seems to have a value there, and was neither taken nor refused.
void line_style_report_untaken(LineStyle style, MetricSink *sink, const char *line);

// The line that came nearest to reporting the objective.
typedef struct {
    HintRank rank;
    const char *setting; // that would have read it, or NULL
    char quote[201];
} NearMiss;

void near_miss_consider(NearMiss *miss, LineStyle style, const MetricSink *sink, const char *line);
// Makes it the sink's hint, if there is one.
void near_miss_tell(const NearMiss *miss, MetricSink *sink, const char *example);
