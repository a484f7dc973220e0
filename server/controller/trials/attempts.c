#include "server/controller/trials/attempts.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "server/controller/trials/measurements.h"
#include "server/controller/trials/results.h"
#include "server/values/ranking.h"

void attempt_save(Attempt *attempt) {
    store_save_attempt(attempt->trial->experiment->state->store, &attempt->row);
}

void attempt_adopt(Attempt *attempt) {
    attempt->trial->attempt = attempt;
    attempt->trial->may_have_files |= attempt->row.worker != NULL;
    attempt->trial->experiment->attempts++;
}

void attempt_begin(Attempt *attempt) {
    Trial *trial = attempt->trial;
    if (trial->row.measurement_count)
        measurements_start_over(trial);
    trial->row.stop = STOP_NONE;
    trial->row.earlier_cost = trial->row.cost;
    trial_changed(trial);
    attempt->row.trial = trial->row.id;
    attempt->row.number = ++trial->row.attempt;
    attempt->row.start_time = attempt->row.run_time ?: clock_now();
    attempt->row.exit_code = NAN;
    attempt_save(attempt);
    attempt_adopt(attempt);
}

// Another machine's clock may be off, so its times are kept within what is possible by ours.
static Micros plausible(Micros time, Micros earliest) {
    Micros now = clock_now();
    return time ? MAX(earliest, MIN(time, now)) : now;
}

void attempt_note_running(Attempt *attempt, Micros time) {
    TrialRow *trial = &attempt->trial->row;
    if (attempt->row.run_time)
        return;
    attempt->row.run_time = plausible(time, attempt->row.start_time);
    if (!trial->start_time)
        trial->start_time = attempt->row.run_time;
}

void attempt_note_blocked(Attempt *attempt) {
    TrialRow *trial = &attempt->trial->row;
    if (trial->attempt == 1 || trial->start_time >= attempt->row.start_time) // no earlier one ran
        trial->start_time = trial->job_start_time = 0;
    experiment_touch(attempt->trial->experiment);
}

bool attempt_note_provenance(Attempt *attempt, const json_t *source) {
    json_t *noted = json_pack("{s:o*, s:o*}", "host", json_deep_copy(doc_get(source, "host")), "git",
                              json_deep_copy(doc_get(source, "git")));
    json_object_update_missing(noted, attempt->row.provenance);
    if (!json_object_size(noted) || json_equal(noted, attempt->row.provenance)) {
        json_decref(noted);
        return false;
    }
    json_decref(attempt->row.provenance);
    attempt->row.provenance = noted;
    trial_changed(attempt->trial);
    return true;
}

static double cost_until(const Trial *trial, Micros time) {
    const ExperimentSpec *spec = trial->experiment->spec;
    const AttemptRow *attempt = &trial->attempt->row;
    double cost = spec->cost_metric >= 0 ? ranking_reported_cost(spec, trial->summaries)
                  : attempt->run_time    ? (double)(time - attempt->run_time) / SECOND * attempt->cost_rate
                                         : 0;
    return trial->row.earlier_cost + (cost > 0 ? cost : 0);
}

double trial_update_cost(Trial *trial) {
    if (trial->attempt)
        trial->row.cost = cost_until(trial, clock_now());
    return trial->row.cost;
}

void attempt_unload(Trial *trial) {
    AUTO_FREE Attempt *attempt = trial->attempt;
    if (!attempt)
        return;
    if (attempt->type->release)
        attempt->type->release(attempt);
    trial->attempt = NULL;
    trial->experiment->attempts--;
    loop_cancel_timer(trial->experiment->state->loop, &attempt->timer);
    attempt_row_clear(&attempt->row);
}

static void obey_stop(Trial *trial) {
    TrialRow *row = &trial->row;
    if (row->stop == STOP_KILL) {
        trial_finish(trial, TRIAL_KILLED, OUTCOME_ABANDONED, row->message);
    } else if (row->stop != STOP_INTERRUPT) {
        trial_finish(trial, TRIAL_EARLY_STOPPED, OUTCOME_STOPPED, row->message);
    } else {
        row->job_start_time = 0;
        trial_set_state(trial, TRIAL_PENDING, "Interrupted; it runs again when the experiment is resumed");
    }
}

bool attempt_close(Attempt *attempt, Judgement judgement, Micros time, const char *hint) {
    Trial *trial = attempt->trial;
    AttemptRow *row = &attempt->row;
    AUTO_FREE char *message = judgement.message;
    row->outcome = judgement.outcome;
    row->completion_time = plausible(time, row->run_time ?: row->start_time);
    if (message)
        text_assign(&row->message, message);
    attempt_save(attempt);
    trial->row.cost = cost_until(trial, row->completion_time);
    bool goes_on =
        judgement.next == NEXT_ATTEMPT || (judgement.next == NEXT_OBEY_STOP && trial->row.stop == STOP_INTERRUPT);
    trial->row.completion_time = goes_on ? 0 : row->completion_time;
    attempt_unload(trial);
    free(trial->row.reason);
    trial->row.reason = judgement.reason;
    trial_changed(trial);
    experiment_changed(trial->experiment);
    switch (judgement.next) {
    case NEXT_SUCCEED:
        trial_succeed(trial, message, hint);
        return false;
    case NEXT_FAIL:
        trial_finish(trial, TRIAL_FAILED, judgement.blames_point ? OUTCOME_CRASHED : OUTCOME_ABANDONED, message);
        return false;
    case NEXT_OBEY_STOP:
        obey_stop(trial);
        return false;
    default:
        trial->row.failures += judgement.outcome == ATTEMPT_FAILED;
        return true;
    }
}

void attempt_cancel(Attempt *attempt, const char *why) {
    Trial *trial = attempt->trial;
    attempt_note_blocked(attempt);
    store_remove_attempt(trial->experiment->state->store, attempt->row.id);
    attempt_unload(trial);
    trial->row.cost = trial->row.earlier_cost;
    trial->row.attempt--;
    trial_changed(trial);
    if (trial->row.stop == STOP_NONE)
        trial_set_state(trial, TRIAL_PENDING, why);
    else
        obey_stop(trial);
}

void trial_stop(Trial *trial, Stop stop, const char *message) {
    if (stop > trial->row.stop) {
        trial->row.stop = stop;
        text_assign(&trial->row.message, message);
        trial_changed(trial);
    }
    if (trial->attempt)
        trial->attempt->type->stop(trial->attempt);
    else
        obey_stop(trial);
}

void trial_stop_early(Trial *trial, const char *message) {
    trial_stop(trial, trial->waiting_reports ? STOP_EARLY_TOLD : STOP_EARLY, message);
}
