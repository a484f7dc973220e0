// The formats of one line of metrics. A line is terminated, and free of line ends, NULs and terminal codes.
#pragma once

#include "server/collectors/sink.h"

// name=value. A `time` of 0 is the time of arrival.
void format_read_pairs(MetricSink *sink, const char *line, Micros time);

// One JSON object.
void format_read_json(MetricSink *sink, const char *line);

// The regular expressions of source.filter.metricsFormat.
typedef struct Filters Filters;
// NULL if the spec has none that compile.
Filters *filters_compile(const json_t *spec, Faults *faults);
void filters_read(Filters *filters, MetricSink *sink, const char *line, Micros time);
void filters_free(Filters *filters);
