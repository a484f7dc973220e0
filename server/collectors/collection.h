// Follows running trials' output on a thread of its own, and hands measurements over as they appear.
//
// Every batch carries a cursor. The controller commits the two together and gives the cursor back after a restart,
// so each measurement counts once. Any thread may call these functions; none blocks, collection_stop aside.
#pragma once

#include "server/collectors/measurement.h"
#include "server/config/config.h"

typedef struct {
    int64_t id;
    ARRAY(Measurement) measurements; // in order
    json_t *cursor;                  // may be NULL
    char *problem;                   // what could not be read so far, for the trial's status; or NULL
    // In the last batch, if the objective was never read: why, with what was skipped or else would match.
    char *hint;
    bool last; // answers collection_finish; the id is then forgotten
} MetricBatch;

void metric_batch_free(MetricBatch *batch);

// Borrowed for the length of the call.
typedef struct {
    int64_t id;                 // the attempt's
    const json_t *collector;    // spec.metricsCollectorSpec, with defaults
    const char *const *names;   // declared metrics, NULL-terminated, the objective first
    const char *attempt_folder; // laid out as server/runners/runner.h says; its files may not exist yet
    const char *primary_log;
    // The file or folder of a File or TensorFlowEvent collector. NULL if a sidecar reads it and pushes the
    // measurements.
    const char *source_path;
    // What source_path held when the attempt was committed, from collector_mark; later the last committed cursor.
    const json_t *cursor;
    bool remote;            // written by another machine, so inotify sees nothing
    size_t step_metric;     // position in `names` of the metric that goes first in its report; 0 for none
    bool numeric_objective; // text is then no value of it
} CollectionRequest;

typedef struct Collection Collection;

// `deliver` is called on the collection's thread, takes the batch and must not block.
Collection *collection_start(const Config *config, void (*deliver)(void *context, MetricBatch *batch), void *context,
                             Error *error);
// No batch follows its return.
void collection_stop(Collection *collection);

// Also keeps the attempt's logs within the configured size, whatever the collector's kind.
void collection_follow(Collection *collection, const CollectionRequest *request);
// The attempt's latest batch is committed. Until then no further one is delivered, and nothing it covers is trimmed.
void collection_acknowledge(Collection *collection, int64_t id);
// The writers are gone: reads the rest, an unfinished last line too, and ends with a batch marked `last`.
void collection_finish(Collection *collection, int64_t id);
// The same, but the last batch comes at once, even before the latest is acknowledged. If that leaves output unread,
// its `problem` says so. Nothing happens if the last batch was delivered already.
void collection_abandon(Collection *collection, int64_t id);

// The cursor for an attempt that is about to start, so that it is not credited with what earlier writers left at
// `source_path`. The caller owns it; NULL if there is nothing. It reads files, on the caller's thread.
json_t *collector_mark(const json_t *collector, const char *source_path);
// The values of source.filter.style, NULL-terminated.
extern const char *const collector_style_names[];
// Checks a spec.metricsCollectorSpec of the right shape, and fills in its defaults. Fields are relative to it.
void collector_admit(json_t *collector, Faults *faults);
