// What a reader has found in one attempt's output, and its means of being woken. For the collection's thread.
#pragma once

#include "base/transfers.h"
#include "server/collectors/collection.h"

// How near some output came to being the objective. The nearest is the one that the user is shown.
typedef enum { HINT_NOTHING, HINT_OUTPUT, HINT_SIMILAR, HINT_NAME, HINT_VALUE } HintRank;

typedef struct Harvest Harvest;
struct Harvest {
    char **names; // NULL-terminated, the objective first
    size_t line_limit;
    bool finishing; // the writers are gone
    Micros now;     // the time of arrival
    MetricBatch found;
    bool has_objective;
    char *problem, *hint;
    int64_t problems;
    HintRank hint_rank;

    // Ask for a read when the file or folder appears or changes; after a delay.
    void (*watch)(Harvest *harvest, const char *path);
    void (*wake)(Harvest *harvest, Micros delay);
    Transfers *transfers;
};

// `cursor` may be NULL.
void harvest_init(Harvest *harvest, const char *const *names, const json_t *cursor);
void harvest_free(Harvest *harvest);
// Moves the points into a new batch, whose cursor takes `position`.
MetricBatch *harvest_take(Harvest *harvest, json_t *position, bool last);

// The position of a declared metric, or -1.
int harvest_find(const Harvest *harvest, const char *name, size_t length);
// Takes point.text. A time of 0 becomes the time of arrival.
void harvest_add(Harvest *harvest, MetricPoint point);
// Something was skipped. The first is kept, and the others are counted.
PRINTF_LIKE(2) void harvest_problem(Harvest *harvest, const char *format, ...);
// Why the objective was not read, in case it never is. Replaces a hint that is no nearer.
PRINTF_LIKE(3) void harvest_hint(Harvest *harvest, HintRank rank, const char *format, ...);
bool harvest_wants_hint(const Harvest *harvest, HintRank rank);
