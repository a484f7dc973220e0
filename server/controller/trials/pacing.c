#include "server/controller/trials/pacing.h"

#include <sys/param.h>

enum { FREE_FAILURES = 5 };
#define INSTANT (5 * SECOND)
#define PAUSE_PER_FAILURE (100 * MILLISECOND)
#define LONGEST_PAUSE (60 * SECOND)
#define PAUSE_PER_BLOCK (500 * MILLISECOND)
#define LONGEST_BLOCK_PAUSE (5 * SECOND)

void pacing_note_start(Experiment *experiment) {
    Pacing *pacing = &experiment->pacing;
    if (pacing->instant_failures > FREE_FAILURES)
        pacing->resume_time =
            clock_steady() + MIN((pacing->instant_failures - FREE_FAILURES) * PAUSE_PER_FAILURE, LONGEST_PAUSE);
}

void pacing_note_result(Experiment *experiment, const TrialRow *row) {
    bool failed = row->state == TRIAL_FAILED || row->state == TRIAL_METRICS_UNAVAILABLE;
    // One that reported a broken constraint has told the search something.
    if (failed && !row->losses.data && (!row->start_time || row->completion_time - row->start_time < INSTANT)) {
        experiment->pacing.instant_failures++;
        pacing_note_start(experiment);
    } else if (row->state != TRIAL_KILLED) {
        pacing_reset(experiment);
    }
}

void pacing_note_blocked(Experiment *experiment) {
    Pacing *pacing = &experiment->pacing;
    pacing->blocked_starts++;
    pacing->resume_time = clock_steady() + MIN(pacing->blocked_starts * PAUSE_PER_BLOCK, LONGEST_BLOCK_PAUSE);
}

void pacing_reset(Experiment *experiment) {
    experiment->pacing = (Pacing){0};
    experiment->state->schedule_needed = true;
}

bool pacing_allows_start(Experiment *experiment) {
    Micros left = experiment->pacing.resume_time ? experiment->pacing.resume_time - clock_steady() : 0;
    if (left > 0)
        experiment_wake_in(experiment, left);
    return left <= 0;
}
