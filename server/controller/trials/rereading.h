// Reads the kept output of trials that gave no metrics with a corrected collector, one trial at a time. It only adds
// the metrics that a trial lacks, so nothing that was recorded is lost.
#pragma once

#include "server/collectors/collection.h"
#include "server/controller/core/experiment.h"

// Does what ProgressRow.review asks under "reread". True once nothing is left.
bool rereading_advance(Experiment *experiment, Collection *collection);
// Takes the measurements of a batch that is not a running job's.
void rereading_take_batch(State *state, Collection *collection, const MetricBatch *batch);
// For an experiment that is unloaded with the whole state, in the middle of a trial.
void rereading_free(Experiment *experiment);
