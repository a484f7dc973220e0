// Metric values as programs print them. Pure functions.
#pragma once

#include "server/collectors/sink.h"

// Reads the number at the start of `text`; returns where it ends, or NULL.
const char *value_scan(const char *text, double *value);
// True if `rest`, which follows a number, may belong to it, as in 0,5 or 3/4 or 2k or 1m30s.
bool value_continues(const char *rest);
// Like value_scan, for a number inside what Python prints around it: tensor(0.4, device='cuda:0'), np.float64(0.4),
// [0.4] or '0.4'. NULL for a bare number, and for a wrapper that holds anything else.
const char *value_scan_wrapped(const char *text, double *value);
// Adds `text`, which is all of a value, as a number or else as text. An ambiguous number is refused.
void value_add(MetricSink *sink, Measurement measurement, const char *text, size_t length);
// Tells the user that what stands at the start of `text` is not a number.
void value_refuse_text(MetricSink *sink, size_t metric, const char *text);
// Tells the user that the value at the start of `text` was skipped.
void value_refuse(MetricSink *sink, size_t metric, const char *text);
// The time for Unix seconds, or 0 if they are not between the years 1970 and 9999.
Micros value_time(double seconds);
// The same for text, which may also be in RFC 3339.
Micros value_time_of_text(const char *text);
// Gives the measurement that step, if it is a whole number.
void value_set_step(Measurement *measurement, double step);
