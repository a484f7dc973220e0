// Metric values as programs print them. Pure functions.
#pragma once

#include "server/collectors/sink.h"

// Reads the number at the start of `text`; returns where it ends, or NULL.
const char *value_scan(const char *text, double *value);
// True if `rest`, which follows a number, may belong to it, as in 0,5 or 3/4 or 2k.
bool value_continues(const char *rest);
// Adds `text`, which is all of a value, as a number or else as text. An ambiguous number is refused.
void value_add(MetricSink *sink, Measurement measurement, const char *text, size_t length);
// Tells the user that the value at the start of `text` was skipped.
void value_refuse(MetricSink *sink, size_t metric, const char *text);
// The time for Unix seconds, or 0 if they are not between the years 1970 and 9999.
Micros value_time(double seconds);
