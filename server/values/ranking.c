#include "server/values/ranking.h"

#include <float.h>
#include <math.h>

static double value_of(const ExperimentSpec *spec, const Summary *summaries, size_t metric) {
    return summary_by_strategy(&summaries[metric], spec->strategies[metric]);
}

static double violation_of(const ExperimentSpec *spec, const Summary *summaries, const Constraint *constraint) {
    double value = value_of(spec, summaries, constraint->metric);
    return isfinite(value) ? fmax(constraint->min - value, value - constraint->max) : NAN;
}

void ranking_losses(const ExperimentSpec *spec, const Summary *summaries, double *losses) {
    for (size_t i = 0; i < spec->problem.objective_count; i++) {
        double value = value_of(spec, summaries, spec->objectives[i].metric);
        *losses++ = spec->objectives[i].maximize ? -value : value;
    }
    for (size_t i = 0; i < spec->problem.constraint_count; i++)
        *losses++ = violation_of(spec, summaries, &spec->constraints[i]);
}

bool ranking_breaks_constraint(const ExperimentSpec *spec, const Summary *summaries) {
    for (size_t i = 0; i < spec->problem.constraint_count; i++)
        if (violation_of(spec, summaries, &spec->constraints[i]) > 0)
            return true;
    return false;
}

void ranking_score(const ExperimentSpec *spec, const Summary *summaries, TrialRow *row) {
    size_t count = spec->problem.objective_count + spec->problem.constraint_count;
    double *losses = NEW_ARRAY(double, count);
    ranking_losses(spec, summaries, losses);
    free(row->losses.data);
    row->losses = (Blob){losses, count * sizeof *losses};
    row->loss = isfinite(losses[0]) && trial_is_feasible(spec, row) ? losses[0] : NAN;
    row->provisional = row->state == TRIAL_EARLY_STOPPED && spec->problem.ranks_by_latest;
}

void ranking_judge(const ExperimentSpec *spec, const Summary *summaries, Outcome outcome, TrialRow *row) {
    bool has_result = (outcome == OUTCOME_COMPLETE || outcome == OUTCOME_STOPPED) && summaries->count;
    bool is_text = has_result && summaries->text && isnan(summaries->min);
    // Whatever else became of it, a broken constraint tells the search where not to go.
    bool broke = outcome != OUTCOME_ABANDONED && ranking_breaks_constraint(spec, summaries);
    free(row->losses.data);
    row->losses = (Blob){0};
    if (has_result || broke)
        ranking_score(spec, summaries, row);
    if (!has_result || row->invalidated)
        row->loss = NAN;
    bool says_nothing = is_text || (!has_result && !broke && outcome != OUTCOME_CRASHED);
    row->outcome = says_nothing ? OUTCOME_ABANDONED : outcome;
}

void ranking_rescore(const ExperimentSpec *spec, TrialRow *row) {
    bool as_stored = row->state == TRIAL_FAILED || row->state == TRIAL_KILLED || row->origin == ORIGIN_WARM_START;
    Outcome by_state = row->state == TRIAL_EARLY_STOPPED ? OUTCOME_STOPPED : OUTCOME_COMPLETE;
    Summary *summaries = summaries_load(spec, row->observation);
    ranking_judge(spec, summaries, as_stored ? (Outcome)row->outcome : by_state, row);
    summaries_free(spec, summaries);
}

bool trial_has_text_result(const TrialRow *row) {
    return row->outcome == OUTCOME_ABANDONED && row->losses.data;
}

double ranking_reported_cost(const ExperimentSpec *spec, const Summary *summaries) {
    if (spec->cost_metric < 0)
        return NAN;
    const Summary *cost = &summaries[spec->cost_metric];
    double total = isfinite(cost->latest) ? cost->latest : cost->max;
    return isnan(total) ? NAN : fmin(fmax(total, 0), 1e100); // so that any sum is finite
}

bool trial_is_feasible(const ExperimentSpec *spec, const TrialRow *row) {
    // By the row's own count, which lags behind an edit of the constraints until it is scored again.
    const double *losses = row->losses.data;
    for (size_t i = spec->problem.objective_count; i < row->losses.size / sizeof *losses; i++)
        if (!(losses[i] <= 0))
            return false;
    return true;
}

// A further objective that is missing or not finite is the worst there is.
static double ranked_loss(const TrialRow *row, size_t objective) {
    double loss = ((const double *)row->losses.data)[objective];
    return isfinite(loss) ? loss : DBL_MAX;
}

bool trial_ranks_before(const ExperimentSpec *spec, const TrialRow *a, const TrialRow *b) {
    if (a->provisional != b->provisional)
        return b->provisional;
    for (size_t i = 0; i < spec->problem.objective_count; i++)
        if (ranked_loss(a, i) != ranked_loss(b, i))
            return ranked_loss(a, i) < ranked_loss(b, i);
    return a->id < b->id;
}

json_t *trial_rank_key(const ExperimentSpec *spec, const TrialRow *row) {
    if (isnan(row->loss))
        return NULL;
    json_t *key = json_pack("[i]", row->provisional);
    for (size_t i = 0; i < spec->problem.objective_count; i++)
        json_array_append_new(key, json_real(ranked_loss(row, i)));
    return key;
}

double objective_flip(const ExperimentSpec *spec, double value) {
    return spec->objectives[0].maximize ? -value : value;
}
