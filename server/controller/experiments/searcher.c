#include "server/controller/experiments/searcher.h"

#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/experiments/confirm.h"
#include "server/controller/experiments/demand.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/trials/attempts.h"
#include "server/search/feed.h"

// So that the first trials of a wide experiment start before the sampler has chosen them all.
enum { LARGEST_JOB_BATCH = 32 };
#define RETRY_DELAY SECOND

typedef struct {
    Proposal proposal;
    json_t *parameters;
} ProposedPoint;

typedef struct Searcher {
    Experiment *experiment;
    bool busy, stale;
    Micros retry_time;
    int64_t waits_after;       // the sampler has nothing until there are more trials and results than this; or -1
    _Atomic bool reports_wait; // the round should end after its present proposal

    // While `busy`, these are the worker's.
    State *state;
    int64_t id, notes_from;
    ExperimentSpec *new_spec; // set if the round is to build a new search
    Feed *feed;
    FeedTarget target;
    int64_t wanted; // the controller may read it
    ARRAY(ProposedPoint) points;
    ProposalStatus status; // of the last try
    bool checks_exhaustion, has_tried_all;
    ExperimentSpec *confirming; // set if the round is also to fill `repeats`
    RepeatRound repeats;
    Micros spent;
    Error error;
} Searcher;

static void create_trial(Experiment *experiment, const ProposedPoint *point) {
    const Proposal *proposal = &point->proposal;
    json_auto_t *labels = json_object();
    for (size_t i = 0; i < PROPOSAL_LABELS && proposal->labels[i].name; i++)
        json_object_set_new(labels, proposal->labels[i].name, json_string(proposal->labels[i].value));
    AUTO_TRIAL TrialRow parent = {0};
    if (proposal->parent != NO_TRIAL)
        store_get_numbered_trial(experiment->state->store, experiment->row.id, proposal->parent, &parent);
    if (parent.name && proposal->parent_label)
        json_object_set_new(labels, proposal->parent_label, json_string(parent.name));
    text_assign(&experiment->progress.fallback, proposal->fallback);
    trial_create(experiment, &(NewTrial){.parameters = point->parameters,
                                         .note = {proposal->note, proposal->note_count * sizeof(double)},
                                         .labels = json_object_size(labels) ? labels : NULL,
                                         .parent = parent.name ? parent.id : 0,
                                         .results_before = experiment->searcher->target.results});
}

static void take_points(Searcher *searcher) {
    Experiment *experiment = searcher->experiment;
    experiment->state->figures.suggestions += searcher->points.count;
    experiment->state->figures.suggestion_micros += searcher->spent;
    // The experiment may have ended, or been suspended or cut back, while the sampler worked.
    size_t room = ending_due(experiment, experiment->spec).type
                      ? 0
                      : confirm_search_share(experiment, demand_for_trials(experiment));
    for (size_t i = 0; i < MIN(room, searcher->points.count); i++)
        create_trial(experiment, &searcher->points.items[i]);
    if (room < searcher->points.count) {
        searcher->stale = true;
    } else if (searcher->status == PROPOSAL_WAIT) {
        searcher->waits_after = searcher->target.numbered + (int64_t)searcher->points.count + searcher->target.results;
    } else if (searcher->status == PROPOSAL_EXHAUSTED) {
        experiment->progress.exhausted = true;
        experiment_changed(experiment);
    }
}

static void take_verdicts(Searcher *searcher) {
    array_each (curve, &searcher->target.curves) {
        Trial *trial = map_get(&searcher->experiment->trials, ID_KEY(curve->id));
        if (!trial)
            continue;
        trial->judged = curve->measured;
        if (curve->verdict && trial->attempt && trial->row.attempt == curve->attempt)
            trial_stop_early(trial, curve->verdict);
    }
}

static void end_round(State *state, void *event) {
    Searcher *searcher = event;
    Experiment *experiment = searcher->experiment;
    searcher->busy = false;
    experiment_touch(experiment);
    if (searcher->confirming)
        calls_stop_awaiting(state, COMMAND_TELL, experiment->row.id, NULL);
    if (searcher->error.code) {
        log_write(LOG_ERROR, experiment->row.name, "%s", searcher->error.message);
        searcher->stale = true;
        searcher->retry_time = clock_steady() + RETRY_DELAY;
    }
    if (searcher->stale || experiment->progress.review)
        return;
    take_verdicts(searcher);
    if (searcher->checks_exhaustion) {
        experiment->doubts_exhaustion = false;
        experiment->progress.exhausted = searcher->has_tried_all;
        experiment_changed(experiment);
    }
    if (searcher->wanted)
        take_points(searcher);
    if (searcher->confirming && experiment->spec->confirm_trials) {
        int64_t room = ending_due(experiment, experiment->spec).type ? 0 : demand_for_trials(experiment);
        confirm_take(experiment, &searcher->repeats, searcher->target.results, room);
    }
    if (searcher->checks_exhaustion || searcher->confirming)
        endings_reconsider(experiment);
}

static void clear_round(void *event) {
    Searcher *searcher = event;
    array_each (point, &searcher->points) {
        proposal_free(&point->proposal);
        json_decref(point->parameters);
    }
    array_free(&searcher->points);
    array_each (curve, &searcher->target.curves)
        free(curve->verdict);
    array_free(&searcher->target.curves);
    repeat_round_clear(&searcher->repeats);
    spec_release(TAKE(searcher->confirming));
}

// On a worker thread, as is run_round.
static void propose(Searcher *searcher) {
    Micros began = clock_steady();
    for (int64_t left = searcher->wanted; left > 0 && !searcher->state->closed; left--) {
        ProposedPoint point = {0};
        if ((searcher->status = feed_propose(searcher->feed, &point.proposal, &point.parameters)) != PROPOSAL_READY)
            break;
        array_push(&searcher->points, point);
        if (searcher->reports_wait && clock_steady() - began > TIME_SLICE)
            break;
    }
    // Outside workers that have had every point may never ask again.
    if (feed_has_tried_all(searcher->feed))
        searcher->status = PROPOSAL_EXHAUSTED;
}

static void run_round(void *argument) {
    Searcher *searcher = argument;
    Micros began = clock_steady();
    if (searcher->new_spec) {
        feed_free(searcher->feed);
        searcher->feed = feed_new(searcher->new_spec, searcher->id, searcher->notes_from);
        spec_release(TAKE(searcher->new_spec));
    }
    searcher->error.code = ERROR_NONE;
    if (feed_catch_up(searcher->feed, searcher->state->readers, &searcher->target, &searcher->error) &&
        searcher->wanted)
        propose(searcher);
    searcher->has_tried_all = !searcher->error.code && feed_has_tried_all(searcher->feed);
    if (searcher->confirming && !searcher->error.code)
        repeats_choose(&searcher->repeats, searcher->state->readers, searcher->confirming, searcher->id,
                       &searcher->error);
    searcher->spent = clock_steady() - began;
    state_post(searcher->state, end_round, clear_round, searcher);
}

static void dispatch(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    workers_run(state->search_threads, run_round, experiment->searcher);
}

static void begin_round(Searcher *searcher, int64_t wanted, int64_t repeats) {
    Experiment *experiment = searcher->experiment;
    const ProgressRow *progress = &experiment->progress;
    if (searcher->stale) {
        searcher->new_spec = spec_retain(experiment->spec);
        searcher->notes_from = experiment->row.notes_from;
        map_each (entry, &experiment->trials)
            if (((Trial *)entry->value)->row.measurement_count)
                trial_curve_changed(entry->value);
    }
    searcher->target =
        (FeedTarget){progress->numbered, progress->results, progress->cost + confirm_reserve(experiment)};
    map_each (entry, &experiment->changed_curves) {
        const Trial *trial = entry->value;
        array_push(&searcher->target.curves,
                   {trial->row.id, trial->row.number, trial->row.attempt, trial->judged, trial->row.measurement_count});
        map_remove(&experiment->changed_curves, ID_KEY(trial->row.id));
    }
    searcher->checks_exhaustion = experiment->doubts_exhaustion;
    if (repeats || confirm_estimate_is_stale(experiment)) {
        searcher->confirming = spec_retain(experiment->spec);
        searcher->repeats = (RepeatRound){repeats, confirm_left(experiment, experiment->spec)};
    }
    searcher->busy = true;
    searcher->stale = false;
    searcher->reports_wait = false;
    searcher->wanted = experiment->spec->runner->hands_out ? wanted : MIN(wanted, LARGEST_JOB_BATCH);
    state_after_commit(experiment->state, dispatch, experiment->row.id);
}

bool searcher_advance(Experiment *experiment, int64_t wanted) {
    const ProgressRow *progress = &experiment->progress;
    bool judging = experiment->spec->problem.stopper && experiment->changed_curves.count;
    if (!experiment->searcher) {
        experiment->searcher = NEW(Searcher);
        *experiment->searcher = (Searcher){experiment, .stale = true, .waits_after = -1, .state = experiment->state,
                                           .id = experiment->row.id};
    }
    Searcher *searcher = experiment->searcher;
    bool in_doubt = endings_are_in_doubt(experiment);
    int64_t repeats = confirm_repeat_share(experiment, wanted);
    if (progress->exhausted || searcher->waits_after == progress->numbered + progress->results)
        wanted = 0;
    wanted = confirm_search_share(experiment, wanted);
    if (searcher->busy) {
        searcher->reports_wait = judging;
        return wanted || repeats || in_doubt || searcher->wanted;
    }
    if (!wanted && !repeats && !in_doubt && !judging)
        return false;
    Micros pause = searcher->retry_time - clock_steady();
    if (pause > 0)
        experiment_wake_in(experiment, pause);
    else
        begin_round(searcher, wanted, repeats);
    return searcher->busy && (wanted || repeats || in_doubt);
}

bool searcher_is_busy(const Experiment *experiment) {
    return experiment->searcher && experiment->searcher->busy;
}

bool searcher_is_proposing(const Experiment *experiment) {
    return searcher_is_busy(experiment) && experiment->searcher->wanted;
}

void searcher_rebuild(Experiment *experiment) {
    if (!experiment->searcher)
        return;
    experiment->searcher->stale = true;
    experiment->searcher->waits_after = -1;
    experiment_touch(experiment);
}

static void free_feed(void *feed) {
    feed_free(feed);
}

void searcher_free(Experiment *experiment) {
    AUTO_FREE Searcher *searcher = TAKE(experiment->searcher);
    if (!searcher)
        return;
    clear_round(searcher);
    spec_release(searcher->new_spec);
    // A long history takes a while to free.
    if (searcher->feed && !experiment->state->closed)
        workers_run(experiment->state->search_threads, free_feed, searcher->feed);
    else
        feed_free(searcher->feed);
}
