// A Search that is fed from the database: trials, their curves and their results, in their stored order. So a new one,
// after a restart, goes the same way as one that is merely a result behind. One thread at a time may use a Feed.
#pragma once

#include "server/spec/spec.h"
#include "store/readers.h"

typedef struct Feed Feed;

// An active trial whose curve has changed.
typedef struct {
    int64_t id, number, attempt;
    int64_t judged, measured; // its reports after the one sequence, up to the other, are to be judged
    char *verdict;            // set by feed_catch_up if it is to stop: why. The caller frees it
} ChangedCurve;

// What is committed, and so can be read.
typedef struct {
    int64_t numbered, results; // as in ProgressRow
    double cost;
    ARRAY(ChangedCurve) curves; // for a new Feed, those of all active trials
} FeedTarget;

// Keeps a reference to `spec`. `notes_from` is as in ExperimentRow.
Feed *feed_new(ExperimentSpec *spec, int64_t experiment, int64_t notes_from);
void feed_free(Feed *feed);

// After a failure the Feed is of no further use.
bool feed_catch_up(Feed *feed, Readers *readers, FeedTarget *target, Error *error);
// A ready proposal takes the next trial number: the caller stores it as that trial, or frees the Feed. *parameters is
// then its stored point, and the caller's.
ProposalStatus feed_propose(Feed *feed, Proposal *proposal, json_t **parameters);
bool feed_has_tried_all(Feed *feed);
