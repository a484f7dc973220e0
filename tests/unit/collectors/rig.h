// A real Collection that follows attempt 1 in a scratch folder, with the test in the controller's place.
#pragma once

#include <pthread.h>

#include "base/text.h"
#include "server/collectors/collection.h"
#include "tests/unit/unit.h"

typedef struct {
    char *folder, *log, *source; // `source` does not exist at first, nor does its folder
    Config config;
    Collection *collection;
    json_t *spec, *cursor;
    const char *const *names;
    bool remote, numeric_objective;
    size_t step_metric;
    Buffer measurements; // as "loss=0.5 loss@3=0.4 "
    size_t count;
    Micros last_time;
    char *problem, *hint;
    pthread_mutex_t lock;
    pthread_cond_t arrived;
    ARRAY(MetricBatch *) batches;
} Rig;

int rig_setup(void **state);
int rig_teardown(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

// Follows from rig->cursor, forgetting what was collected. `spec` is for unit_json; the names are rig->names.
void rig_follow(Rig *rig, const char *spec);
// As the service does after a crash: batches that were not committed are lost.
void rig_restart(Rig *rig);
// Waits for the next batch of any attempt.
MetricBatch *rig_next(Rig *rig);
// Commits batches until there are `count` measurements.
void rig_await(Rig *rig, size_t count);
// Commits batches up to the last, and returns all the measurements.
const char *rig_finish(Rig *rig);

// `mode` is fopen's. Makes the folder.
void write_bytes(const char *path, const char *mode, const void *bytes, size_t length);
void append_text(const char *path, const char *text);
// One of the files in events/.
Buffer event_fixture(const char *name);

// A loopback server named in the attempt's metrics-endpoint. It answers only when told to.
int endpoint_open(const Rig *rig);
// Accepts one scrape and returns its request.
char *endpoint_answer(int endpoint, const char *body);
