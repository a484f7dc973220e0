#include "server/controller/experiments/review.h"

#include <math.h>

#include "server/controller/core/notifications.h"
#include "server/controller/experiments/confirm.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/experiments/resummary.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/trials/jobs.h"
#include "server/controller/trials/rereading.h"
#include "server/controller/trials/results.h"
#include "server/values/ranking.h"

bool review_mark_matches(const json_t *mark, const TrialRow *row) {
    bool of_kind = doc_get(mark, "warmStart") ? row->origin == ORIGIN_WARM_START : row->name != NULL;
    return of_kind && row->number >= doc_integer(mark, "first", 0) && row->number < doc_integer(mark, "end", 0) &&
           row->revision == doc_integer(mark, "revision", row->revision) &&
           (row->start_time ?: row->created_time) < doc_integer(mark, "before", INT64_MAX);
}

bool review_set_validity(Experiment *experiment, TrialRow *row, json_t *invalidated) {
    if (!row->invalidated == !invalidated)
        return false;
    json_decref(row->invalidated);
    row->invalidated = json_incref(invalidated);
    if (row->name)
        experiment->progress.invalidated += invalidated ? 1 : -1;
    else
        experiment->progress.imported--;
    if (row->result)
        ranking_rescore(experiment->spec, row);
    experiment_changed(experiment);
    return true;
}

// Returns whether the row has changed.
static bool amend(Experiment *experiment, TrialRow *row) {
    const json_t *review = experiment->progress.review;
    bool changed = doc_get(review, "rescore");
    if (changed)
        ranking_rescore(experiment->spec, row);
    json_t *mark;
    size_t i;
    json_array_foreach (doc_get(review, "marks"), i, mark)
        if (review_mark_matches(mark, row) && review_set_validity(experiment, row, doc_get(mark, "invalidated"))) {
            experiment->marked += row->name != NULL;
            changed = true;
        }
    return changed;
}

// False if the time is up first.
static bool review_result(Experiment *experiment, int64_t result, Micros deadline) {
    Store *store = experiment->state->store;
    const json_t *review = experiment->progress.review;
    AUTO_TRIAL TrialRow row = {0};
    if (!store_find_result(store, experiment->row.id, result, &row))
        return true;
    bool may_change = (doc_get(review, "rescore") || doc_get(review, "marks")) && store_get_trial(store, row.id, &row);
    if (doc_get(review, "summarise") && !resummary_of_result(experiment, &row, deadline))
        return false;
    if (may_change && amend(experiment, &row)) {
        row.version = row.name ? ++experiment->state->version : 0;
        store_save_trial(store, &row);
    }
    bool was_on_front = row.on_front;
    result_offer(experiment, &row);
    if (row.on_front != was_on_front)
        store_set_front(store, row.id, row.on_front);
    return true;
}

static void forget_optimum(Experiment *experiment) {
    ProgressRow *progress = &experiment->progress;
    progress->best_trial = progress->since_best = 0;
    progress->best_loss = NAN;
    json_decref(TAKE(progress->estimate));
    front_free(&experiment->front);
    experiment->front = (Front){experiment->spec->problem.objective_count};
}

// Results that arrive meanwhile are not offered as they come, so it goes on to the very last.
static bool elect(Experiment *experiment) {
    if (!experiment->reviewed_results)
        forget_optimum(experiment);
    Micros deadline = clock_steady() + TIME_SLICE;
    if (doc_get(experiment->progress.review, "summarise") && !resummary_of_active_trials(experiment, deadline))
        return false;
    for (; experiment->reviewed_results < experiment->progress.results; experiment->reviewed_results++)
        if (clock_steady() > deadline || !review_result(experiment, experiment->reviewed_results + 1, deadline))
            return false;
    return true;
}

static void announce_late_optimum(Experiment *experiment, int64_t offered) {
    AUTO_TRIAL TrialRow best = {0};
    if (!confirm_estimate_is_stale(experiment) &&
        store_get_result(experiment->state->store, experiment->progress.best_trial, &best) && best.result > offered)
        notifications_raise(experiment, EVENT_NEW_BEST, best.name, NULL);
}

bool review_advance(Experiment *experiment) {
    ProgressRow *progress = &experiment->progress;
    if (!progress->review)
        return true;
    searcher_rebuild(experiment);
    if (searcher_is_busy(experiment) || !rereading_advance(experiment, jobs_collection(experiment->state)))
        return false;
    if (doc_get(progress->review, "elect") && !elect(experiment)) {
        experiment_wake_in(experiment, 0);
        return false;
    }
    json_auto_t *review = TAKE(progress->review);
    resummary_free(experiment);
    progress->estimated_results = -1;
    announce_late_optimum(experiment, doc_integer(review, "offered", INT64_MAX));
    // An invalidated trial leaves its point untried.
    experiment->doubts_exhaustion = !(search_capabilities(experiment->spec->problem.algorithm) & SAMPLER_REPEATS) &&
                                    (progress->exhausted || experiment->doubts_exhaustion || doc_get(review, "doubt"));
    experiment->prune_due = true;
    experiment_changed(experiment);
    endings_reconsider(experiment);
    return true;
}
