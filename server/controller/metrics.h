// Metric points on their way into the database, past the stopper. For the controller's thread.
#pragma once

#include "server/controller/state.h"

typedef ARRAY(MetricPoint) MetricPoints;

// Appends the points of a request's {NAME: VALUE}, which stands at `field`. Names that the experiment does not declare
// go into the object `ignored`.
bool metrics_read(const ExperimentSpec *spec, const json_t *metrics, const char *field, MetricPoints *points,
                  json_t *ignored, Error *error);
// Fails if all the names that were read are ignored ones, as with a misspelt objective.
bool metrics_check_declared(const ExperimentSpec *spec, const MetricPoints *points, json_t *ignored, const char *field,
                            Error *error);
void metrics_free(MetricPoints *points);
#define AUTO_METRICS __attribute__((cleanup(metrics_free)))

// Stores the points. Returns why the stopper wants the trial stopped, for the caller to free, or NULL.
char *metrics_record(Trial *trial, const MetricPoint *points, size_t count);
