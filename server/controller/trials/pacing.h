// Slows an experiment down while its trials cannot start or fail at once, so that a mistake does not burn its budget
// before anyone has seen it.
#pragma once

#include "server/controller/core/experiment.h"

// For a finished trial that the service ran.
void pacing_note_result(Experiment *experiment, const TrialRow *row);
// A trial could not start, for a cause that is not its point's.
void pacing_note_blocked(Experiment *experiment);
void pacing_note_start(Experiment *experiment);
// The cause may have been mended.
void pacing_reset(Experiment *experiment);
// If not, the experiment is woken when one may.
bool pacing_allows_start(Experiment *experiment);
