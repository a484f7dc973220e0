// Collectors: where metrics are read from. Each is one CollectorType in the registry.
// A reader lives on the collection's thread, and is asked to read whenever something that it watches has changed.
#pragma once

#include "server/collectors/sink.h"

enum { STEP_BYTES = 64 << 10 }; // what a reader takes in one step, unless a single line or record is longer

#define METRICS_LOGS "metrics-logs" // in an attempt's folder; see server/runners/runner.h

// Where a trial's metrics appear, which decides what a runner has to provide.
typedef enum {
    SOURCE_API,       // the trial calls the service
    SOURCE_LOG,       // a reader's position is a Tail in the primary log, which is never trimmed beyond that
    SOURCE_FILES,     // source.fileSystemPath
    SOURCE_ENDPOINT,  // source.httpGet
    SOURCE_CONTAINER, // collector.customCollector calls the service
} MetricSource;

typedef struct {
    const char *name; // collector.kind
    MetricSource source;
    const char *sources[3]; // the members of `source` that it uses, NULL-terminated
    // Optional. Checks the metricsCollectorSpec and fills in its defaults.
    void (*admit)(json_t *spec, Faults *faults);
    // Optional. The position after all that `path` holds now, or NULL.
    json_t *(*mark)(const char *path);
    // Optional, with the rest. On any thread, so it only prepares. NULL if there is nothing to read here.
    void *(*open)(const CollectionRequest *request, const json_t *position, MetricSink *sink);
    // One bounded step that does not block. True if there may be more to read at once.
    bool (*read)(void *reader, MetricSink *sink);
    // Where a reader opened later continues, after the measurements found so far.
    json_t *(*position)(const void *reader);
    void (*close)(void *reader);
} CollectorType;

extern const CollectorType stdout_collector, file_collector, event_collector, prometheus_collector;

// NULL-terminated.
const CollectorType *const *collector_types(void);
// The type that a metricsCollectorSpec names, or NULL.
const CollectorType *collector_find(const json_t *spec);

// For `admit`. The text at a dotted path of the spec, which becomes `otherwise` if it is missing or empty.
const char *collector_default(json_t *spec, const char *parent, const char *key, const char *otherwise);
// For `admit`. Checks and completes source.fileSystemPath.
void collector_admit_path(json_t *spec, const char *default_path, const char *kind, Faults *faults);
