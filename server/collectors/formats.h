// The formats of one line of metrics. A line is terminated, and free of line ends, NULs and terminal codes.
// A `time` of 0 is the time of arrival.
#pragma once

#include "server/collectors/sink.h"

// name=value, or with a colon as the `separator`.
void format_read_pairs(MetricSink *sink, const char *line, char separator, Micros time);
// The first place in `line` where the whole `name` is followed by the `separator` and by something that starts like a
// number; or NULL. A space as the separator stands for any gap, as in a table.
const char *pairs_find(const char *line, const char *name, char separator);

// One JSON object, which is all of the line.
void format_read_json(MetricSink *sink, const char *line);
// One JSON object among other output, if the line has one.
void format_find_json(MetricSink *sink, const char *line, Micros time);
// Whether format_find_json would find a member of that name.
bool json_line_has(const char *line, const char *name);

// The regular expressions of source.filter.metricsFormat.
typedef struct Filters Filters;
// NULL if the spec has none that compile.
Filters *filters_compile(const json_t *spec, Faults *faults);
void filters_read(Filters *filters, MetricSink *sink, const char *line, Micros time);
void filters_free(Filters *filters);
