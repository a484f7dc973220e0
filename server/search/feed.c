#include "server/search/feed.h"

#include <math.h>
#include <sys/param.h>

#include "server/spec/placement.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"
#include "server/values/ranking.h"
#include "store/attempts.h"

// How far a running trial's curve has been read.
typedef struct {
    int64_t attempt, sequence;
    Summary *summaries;
    Micros run_time; // these two are the attempt's, and are read only where time is the cost
    double cost_rate;
    // The objective's latest step, and its count of reports before that step and so far.
    int64_t step, reports_before, reports;
    bool awaits_step_end; // to be judged
} CurveReader;

struct Feed {
    ExperimentSpec *spec;
    int64_t experiment, notes_from;
    Placement placement;
    Search *search;
    int64_t numbered, results; // what the Search has seen
    Map curves;                // CurveReaders, by trial id
    double *losses;            // scratch
    bool *is_judged;           // by metric: whether the Search is told of it
    bool steps_repeat;         // some trial has reported the objective more than once in a step, and gone on
};

Feed *feed_new(ExperimentSpec *spec, int64_t experiment, int64_t notes_from) {
    const SearchProblem *problem = &spec->problem;
    Feed *feed = NEW(Feed);
    *feed = (Feed){.spec = spec_retain(spec),
                   .experiment = experiment,
                   .search = search_new(problem),
                   .notes_from = notes_from,
                   .placement = placement_make(spec),
                   .losses = NEW_ARRAY(double, problem->objective_count + problem->constraint_count),
                   .is_judged = NEW_ARRAY(bool, spec->metric_count)};
    for (size_t i = 0; i < problem->objective_count; i++)
        feed->is_judged[spec->objectives[i].metric] = true;
    for (size_t i = 0; i < problem->constraint_count; i++)
        feed->is_judged[spec->constraints[i].metric] = true;
    if (spec->cost_metric >= 0)
        feed->is_judged[spec->cost_metric] = true;
    feed->is_judged[spec->step_metric] = true;
    search_set_edit(feed->search, (size_t)notes_from);
    return feed;
}

static void close_curve(Feed *feed, int64_t trial) {
    AUTO_FREE CurveReader *reader = map_remove(&feed->curves, ID_KEY(trial));
    if (reader)
        summaries_free(feed->spec, reader->summaries);
}

void feed_free(Feed *feed) {
    if (!feed)
        return;
    map_each (entry, &feed->curves)
        close_curve(feed, *(const int64_t *)entry->key);
    map_free(&feed->curves);
    search_free(feed->search);
    placement_free(&feed->placement);
    spec_release(feed->spec);
    free(feed->losses);
    free(feed->is_judged);
    free(feed);
}

// Without spec.cost the clock stays out of the search, so that a seed gives the same run every time.
static bool counts_time(const ExperimentSpec *spec) {
    return spec->problem.weighs_cost && spec->cost_metric < 0;
}

static CurveReader *open_curve(Feed *feed, Store *store, const ChangedCurve *curve) {
    CurveReader *reader = map_get(&feed->curves, ID_KEY(curve->id));
    if (reader && reader->attempt != curve->attempt) {
        search_restart(feed->search, curve->number);
        close_curve(feed, curve->id);
        reader = NULL;
    }
    if (!reader) {
        map_put(&feed->curves, ID_KEY(curve->id), reader = NEW(CurveReader));
        *reader = (CurveReader){.attempt = curve->attempt, .summaries = summaries_load(feed->spec, NULL)};
    }
    AUTO_ATTEMPT AttemptRow attempt = {0};
    if (counts_time(feed->spec) && !reader->run_time &&
        store_find_attempt(store, curve->id, curve->attempt, &attempt)) {
        reader->run_time = attempt.run_time;
        reader->cost_rate = attempt.cost_rate;
    }
    return reader;
}

static void judge(Feed *feed, const CurveReader *reader, ChangedCurve *curve) {
    const ExperimentSpec *spec = feed->spec;
    if (!spec->problem.stopper || reader->sequence <= curve->judged || curve->verdict)
        return;
    Verdict verdict = search_judge(feed->search, curve->number);
    if (verdict.stop)
        curve->verdict = verdict_explain(&verdict, spec->metric_names[0], spec->objectives[0].maximize);
}

// A step that may have several reports is judged when it ends: an epoch's first batch is no match for the others' last.
// Of a trial's first step under a step metric, nothing tells yet how many it will have.
static void follow_step(Feed *feed, CurveReader *reader, ChangedCurve *curve) {
    const Summary *objective = reader->summaries;
    size_t step_metric = feed->spec->step_metric;
    if (reader->awaits_step_end && MAX(objective->step, reader->summaries[step_metric].step) > reader->step) {
        judge(feed, reader, curve);
        reader->awaits_step_end = false;
    }
    if (!reader->reports || objective->step > reader->step) {
        feed->steps_repeat |= reader->reports - reader->reports_before > 1;
        reader->awaits_step_end = feed->steps_repeat || (step_metric && !reader->reports);
        reader->step = objective->step;
        reader->reports_before = reader->reports;
    }
    reader->reports = objective->count;
}

static void report(Feed *feed, CurveReader *reader, ChangedCurve *curve) {
    const ExperimentSpec *spec = feed->spec;
    const Summary *objective = reader->summaries;
    if (!objective->count || objective->text)
        return;
    follow_step(feed, reader, curve);
    ranking_losses(spec, reader->summaries, feed->losses);
    double cost = reader->run_time
                      ? fmax(0, (double)(objective->latest_time - reader->run_time)) / SECOND * reader->cost_rate
                      : ranking_reported_cost(spec, reader->summaries);
    search_report(feed->search, curve->number,
                  &(Progress){objective->step, feed->losses, feed->losses + spec->problem.objective_count, cost});
    if (!reader->awaits_step_end)
        judge(feed, reader, curve);
}

// The Search hears of a report once all of its metrics are in.
static void read_curve(Feed *feed, Store *store, ChangedCurve *curve, int64_t up_to) {
    CurveReader *reader = open_curve(feed, store, curve);
    if (reader->sequence >= up_to)
        return;
    bool changed = false;
    AUTO_ROWS Rows rows = store_measurements_after(store, curve->id, curve->attempt, reader->sequence);
    AUTO_MEASUREMENT MeasurementRow row = {0};
    while (rows_next(&rows, &row) && row.sequence <= up_to) {
        if (changed && !row.same_report) {
            report(feed, reader, curve);
            changed = false;
        }
        int metric = summaries_add_row(feed->spec, reader->summaries, &row);
        changed |= metric >= 0 && feed->is_judged[metric];
        reader->sequence = row.sequence;
    }
    if (changed)
        report(feed, reader, curve);
}

// An imported final value is no curve: a stopper would take it for what a whole trial reaches in one step.
static bool is_lone_import(const Feed *feed, Store *store, const TrialRow *row) {
    return row->origin != ORIGIN_RUN &&
           store_count_measurements(store, row->id, row->attempt, feed->spec->metric_names[0]) < 2;
}

static void finish_trial(Feed *feed, Store *store, const TrialRow *row) {
    const SearchProblem *problem = &feed->spec->problem;
    Outcome outcome = row->invalidated ? OUTCOME_ABANDONED : (Outcome)row->outcome;
    bool has_curve = (outcome == OUTCOME_COMPLETE || outcome == OUTCOME_STOPPED) && !row->repeat;
    if (has_curve && row->measurement_count && search_wants_reports(problem) && !is_lone_import(feed, store, row))
        read_curve(feed, store, &(ChangedCurve){row->id, row->number, row->attempt, .judged = INT64_MAX},
                   row->measurement_count);
    close_curve(feed, row->id);
    const double *losses = row->losses.data;
    search_finish(feed->search, row->number, outcome, losses, losses ? losses + problem->objective_count : NULL,
                  problem->weighs_cost ? row->cost - row->earlier_cost : NAN);
}

static void read_results(Feed *feed, Store *store, Rows *results, int64_t up_to) {
    AUTO_TRIAL TrialRow row = {0};
    for (; feed->results < up_to && rows_next(results, &row); feed->results++)
        finish_trial(feed, store, &row);
}

static void add_trial(Feed *feed, const TrialRow *row) {
    Placement *placement = &feed->placement;
    Placing placing = placement_find(placement, row->parameters);
    bool prior = row->origin == ORIGIN_WARM_START;
    const double *note = row->number >= feed->notes_from ? row->note.data : NULL;
    size_t note_count = note ? row->note.size / sizeof *note : 0;
    if (placing == PLACED_NOWHERE || row->origin == ORIGIN_WITHDRAWN) {
        // It keeps its number, and says nothing.
        AUTO_FREE double *any = point_at_end(feed->spec, false);
        search_finish(feed->search, search_add_prior(feed->search, any), OUTCOME_ABANDONED, NULL, NULL, NAN);
    } else if (placing == PLACED_OUTSIDE || row->invalidated) {
        search_add_outside(feed->search, placement->point, placement->overhang, prior, note, note_count);
    } else if (prior) {
        search_add_prior(feed->search, placement->point);
    } else {
        search_add(feed->search, placement->point, note, note_count);
    }
}

static void read_trials(Feed *feed, Store *store, const FeedTarget *target) {
    AUTO_ROWS Rows trials = store_history_from(store, feed->experiment, feed->numbered);
    AUTO_ROWS Rows results = store_results_after(store, feed->experiment, feed->results);
    AUTO_TRIAL TrialRow row = {0};
    for (; feed->numbered < target->numbered && rows_next(&trials, &row); feed->numbered++) {
        read_results(feed, store, &results, row.results_before);
        add_trial(feed, &row);
    }
    read_results(feed, store, &results, target->results);
}

bool feed_catch_up(Feed *feed, Readers *readers, FeedTarget *target, Error *error) {
    search_set_spent(feed->search, feed->spec->problem.weighs_cost ? target->cost : 0);
    if (feed->numbered == target->numbered && feed->results == target->results && !target->curves.count)
        return true;
    Store *store = readers_borrow(readers, error);
    if (!store)
        return false;
    read_trials(feed, store, target);
    // All that is old comes first, so that after a restart no trial is judged without its peers.
    array_each (curve, &target->curves)
        read_curve(feed, store, curve, curve->judged);
    array_each (curve, &target->curves)
        read_curve(feed, store, curve, curve->measured);
    return readers_return(readers, store, error);
}

ProposalStatus feed_propose(Feed *feed, Proposal *proposal, json_t **parameters) {
    ProposalStatus status = search_propose(feed->search, proposal);
    if (status == PROPOSAL_READY) {
        search_add(feed->search, proposal->point, proposal->note, proposal->note_count);
        feed->numbered++;
        *parameters = stored_point_make(feed->spec, proposal->point);
    }
    return status;
}

bool feed_has_tried_all(Feed *feed) {
    return search_has_tried_all(feed->search);
}
