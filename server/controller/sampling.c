#include "server/controller/sampling.h"

#include <math.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/experiments.h"
#include "server/controller/reconciler.h"
#include "server/controller/tracker.h"
#include "server/controller/trials.h"

// So that the first trials of a wide experiment start before the sampler has chosen them all.
enum { LARGEST_LOCAL_BATCH = 32 };
#define RETRY_DELAY SECOND

struct Sampling {
    Experiment *experiment;
    bool busy;
    LoopTimer *retry;
    int64_t waits_after; // the sampler has nothing until there are more trials and results than this; or -1

    // While `busy`, these are the worker's.
    State *state;
    ExperimentSpec *spec; // that the Search points into
    Search *search;
    int64_t id;
    int64_t numbered, results;               // what the Search has seen
    int64_t numbered_to_see, results_to_see; // what is committed
    int64_t wanted;
    ARRAY(Proposal) proposals;
    ProposalStatus status; // of the last try
    Micros spent;
    Error error;
};

static void see_results(Sampling *sampling, Rows *results, int64_t up_to) {
    AUTO_TRIAL TrialRow row = {0};
    while (sampling->results < up_to && rows_next(results, &row)) {
        const double *losses = row.losses.data;
        const double *violations = losses ? losses + sampling->spec->problem.objective_count : NULL;
        search_finish(sampling->search, row.number, row.outcome, losses, violations, NAN);
        sampling->results++;
    }
}

static bool catch_up(Sampling *sampling) {
    if (sampling->numbered == sampling->numbered_to_see && sampling->results == sampling->results_to_see)
        return true;
    Store *store = readers_borrow(sampling->state->readers, &sampling->error);
    if (!store)
        return false;
    Rows trials = store_history_from(store, sampling->id, sampling->numbered);
    Rows results = store_results_after(store, sampling->id, sampling->results);
    AUTO_TRIAL TrialRow row = {0};
    for (; sampling->numbered < sampling->numbered_to_see && rows_next(&trials, &row); sampling->numbered++) {
        see_results(sampling, &results, row.results_before);
        size_t count = row.note.size / sizeof(double);
        const double *note = row.note.data;
        AUTO_FREE double *upgraded = NULL;
        if (row.note.size &&
            (row.note.size % sizeof(double) || !(note[0] >= 1 && note[0] == floor(note[0]) && note[0] < 100)))
            note = upgraded = search_upgrade_note(&sampling->spec->problem, note, row.note.size, &count);
        if (row.origin == ORIGIN_WARM_START)
            search_add_prior(sampling->search, row.point.data);
        else
            search_add(sampling->search, row.point.data, note, count);
    }
    see_results(sampling, &results, sampling->results_to_see);
    rows_close(&trials);
    rows_close(&results);
    return readers_return(sampling->state->readers, store, &sampling->error);
}

static void forget_search(Sampling *sampling) {
    if (sampling->search)
        search_free(TAKE(sampling->search));
    sampling->numbered = sampling->results = 0;
}

static void create_from(Experiment *experiment, const Proposal *proposal, const char *template_text) {
    json_auto_t *labels = json_object();
    for (size_t i = 0; i < PROPOSAL_LABELS && proposal->labels[i].name; i++)
        json_object_set_new(labels, proposal->labels[i].name, json_string(proposal->labels[i].value));
    AUTO_TRIAL TrialRow parent = {0};
    if (proposal->parent != NO_TRIAL)
        store_get_numbered_trial(experiment->state->store, experiment->row.id, proposal->parent, &parent);
    if (parent.name && proposal->parent_label)
        json_object_set_new(labels, proposal->parent_label, json_string(parent.name));
    text_assign(&experiment->progress.fallback, proposal->fallback);
    TrialSeed seed = {.point = proposal->point,
                      .note = {proposal->note, proposal->note_count * sizeof(double)},
                      .labels = json_object_size(labels) ? labels : NULL,
                      .parent = parent.name ? parent.id : 0,
                      .results_before = experiment->sampling->results};
    trial_create(experiment, &seed, template_text);
}

static void retry(void *experiment) {
    experiment_touch(experiment);
}

static void take_proposals(State *state, void *event) {
    Sampling *sampling = event;
    Experiment *experiment = sampling->experiment;
    sampling->busy = false;
    experiment_touch(experiment);
    state->figures.suggestions += sampling->proposals.count;
    state->figures.suggestion_micros += sampling->spent;
    if (sampling->error.code) {
        log_write(LOG_ERROR, experiment->row.name, "%s", sampling->error.message);
        forget_search(sampling);
        loop_set_timer(state->loop, &sampling->retry, RETRY_DELAY, retry, experiment);
        return;
    }
    AUTO_FREE char *template_text = NULL;
    bool has_template = reconcile_read_template(experiment, &template_text);
    array_each (proposal, &sampling->proposals) {
        // The experiment may have ended, or been suspended or cut back, while the sampler worked.
        if (!has_template || !reconcile_shortfall(experiment) || tracker_ending(experiment, experiment->spec).type) {
            forget_search(sampling);
            return;
        }
        create_from(experiment, proposal, template_text);
    }
    if (sampling->status == PROPOSAL_WAIT)
        sampling->waits_after = sampling->numbered + sampling->results;
    if (sampling->status == PROPOSAL_EXHAUSTED) {
        experiment->progress.exhausted = true;
        experiment_changed(experiment);
    }
}

static void free_proposals(void *event) {
    Sampling *sampling = event;
    array_each (proposal, &sampling->proposals)
        proposal_free(proposal);
    array_free(&sampling->proposals);
}

static void propose(void *argument) {
    Sampling *sampling = argument;
    Micros began = clock_steady();
    if (!sampling->search)
        sampling->search = search_new(&sampling->spec->problem);
    sampling->error.code = ERROR_NONE;
    for (int64_t left = catch_up(sampling) ? sampling->wanted : 0; left > 0 && !sampling->state->closed; left--) {
        Proposal proposal = {0};
        if ((sampling->status = search_propose(sampling->search, &proposal)) != PROPOSAL_READY)
            break;
        search_add(sampling->search, proposal.point, proposal.note, proposal.note_count);
        sampling->numbered++;
        array_push(&sampling->proposals, proposal);
    }
    // Outside workers that have had every point may never ask again.
    if (search_has_tried_all(sampling->search))
        sampling->status = PROPOSAL_EXHAUSTED;
    sampling->spent = clock_steady() - began;
    state_post(sampling->state, take_proposals, free_proposals, sampling);
}

static void dispatch(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    workers_run(state->samplers, propose, experiment->sampling);
}

void sampling_request(Experiment *experiment, int64_t count) {
    const ProgressRow *progress = &experiment->progress;
    if (!count || progress->exhausted)
        return;
    if (!experiment->sampling) {
        experiment->sampling = NEW(Sampling);
        *experiment->sampling = (Sampling){experiment, .waits_after = -1, .state = experiment->state,
                                           .spec = spec_retain(experiment->spec), .id = experiment->row.id};
    }
    Sampling *sampling = experiment->sampling;
    if (sampling->retry || sampling->waits_after == progress->numbered + progress->results)
        return;
    sampling->busy = true;
    sampling->wanted = experiment->spec->runner ? MIN(count, LARGEST_LOCAL_BATCH) : count;
    sampling->numbered_to_see = progress->numbered;
    sampling->results_to_see = progress->results;
    state_after_commit(experiment->state, dispatch, experiment->row.id);
}

bool sampling_is_busy(const Experiment *experiment) {
    return experiment->sampling && experiment->sampling->busy;
}

void sampling_drop(Experiment *experiment) {
    AUTO_FREE Sampling *sampling = TAKE(experiment->sampling);
    if (!sampling)
        return;
    loop_cancel_timer(experiment->state->loop, &sampling->retry);
    forget_search(sampling);
    spec_release(sampling->spec);
}
