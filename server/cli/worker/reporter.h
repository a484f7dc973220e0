// What the service hears of an attempt while it lasts: its logs, its measurements, and that the worker is alive. Logs
// and reports are sent with their offsets, so whatever is sent twice counts once. For the attempt's thread.
#pragma once

#include "server/cli/worker/assignment.h"
#include "server/cli/worker/link.h"
#include "server/collectors/collection.h"

// What the service has said of the attempt; it only ever moves on.
typedef enum {
    STANDING_RUNNING,
    STANDING_TO_STOP,
    STANDING_LOST,    // it is over there, or the token is no longer good, so nothing more is sent
    STANDING_DELETED, // likewise, and nobody will want its files
} Standing;

typedef struct {
    const Assignment *assignment;
    Link *link;
    Standing standing;
    bool cannot_save;        // the last batch that it was to take
    bool failing;            // the last piece did not get through
    const char *waiting_for; // sent with heartbeats while it is not NULL
    char *problem;           // with reports that the service refused, or NULL
    json_t *progress;        // {cursor, offset, reports}: the collector's last batch, saved before it is sent
    size_t reports_sent;     // of that batch
    json_t *log_sizes;       // by replica: what the service has
    size_t piece_bytes;
    int64_t pieces_sent;
    Micros beat_due;
} Reporter;

// Goes on from what an earlier process saved.
void reporter_init(Reporter *reporter, const Assignment *assignment, Link *link);
void reporter_free(Reporter *reporter);
// Where the collector is to begin. Borrowed, and may be NULL.
const json_t *reporter_cursor(const Reporter *reporter);

// Only while there are no unsent reports. False, with nothing taken, if the batch cannot be saved.
bool reporter_take(Reporter *reporter, const MetricBatch *batch);
bool reporter_has_unsent(const Reporter *reporter);
// Sends some of the unsent reports, or else a heartbeat if one is due. False if the service has to be tried again.
bool reporter_beat(Reporter *reporter);
// Sends what the logs have gained, for a short while. True once the service has all of it, or will take no more.
bool reporter_send_logs(Reporter *reporter);

// Sends a piece of a log or a file from `offset`, and returns the reply. The size of pieces follows the link's speed.
json_t *reporter_send_piece(Reporter *reporter, const char *method, const char *rest, int file, off_t offset, off_t end,
                            Error *error);
// Notes what a failed request says of the attempt. True if it is worth trying again.
bool reporter_note_failure(Reporter *reporter, const Error *error);
