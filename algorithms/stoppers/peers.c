#include "algorithms/stoppers/peers.h"

#include <gsl/gsl_sort_double.h>

static bool meets_all(const History *history, const double *violations) {
    for (size_t i = 0; i < history->constraint_count; i++)
        if (!(violations[i] <= 0))
            return false;
    return true;
}

static bool breaks_any(const History *history, const double *violations) {
    for (size_t i = 0; i < history->constraint_count; i++)
        if (violations[i] > 0)
            return true;
    return false;
}

// What a peer last reported counts, since a constraint may be measured late, or be broken late.
static bool is_feasible(const History *history, TrialNumber peer) {
    if (!history->trials.items[peer].running)
        return meets_all(history, history_violations(history, peer));
    return meets_all(history, curve_latest(history_curve(history, peer))->results + history->objective_count);
}

static double standing(const History *history, const Sample *own, TrialNumber peer, const Sample *sample) {
    size_t objectives = history->objective_count;
    if (!is_feasible(history, peer))
        return INFINITY;
    if (breaks_any(history, own->results + objectives) && meets_all(history, sample->results + objectives))
        return -INFINITY;
    // A trial may yet lead on an objective that it has not reported, unless it has diverged.
    for (size_t i = 1; i < objectives && isfinite(own->results[0]); i++)
        if (!(sample->results[i] <= own->results[i]))
            return INFINITY;
    return sample->results[0];
}

Peers peers_gather(const History *history, TrialNumber trial, int64_t least_step, bool completed, size_t span) {
    const Sample *own = curve_latest(history_curve(history, trial));
    TrialNumber total = (TrialNumber)history->trials.count, count = (TrialNumber)fmin(span + 1, total);
    TrialNumber centred = trial - count / 2, first = (TrialNumber)fmin(fmax(centred, 0), total - count);
    Peers peers = {isfinite(own->results[0]) ? own->results[0] : INFINITY, NEW_ARRAY(double, count)};
    for (TrialNumber peer = first; peer < first + count; peer++) {
        const TrialRecord *record = &history->trials.items[peer];
        if (peer == trial || record->prior || !record->curve.count)
            continue;
        bool complete = !record->running && record->outcome == OUTCOME_COMPLETE;
        if (curve_latest(&record->curve)->step < least_step && !(completed && complete))
            continue;
        const Sample *sample = curve_at(&record->curve, own->step);
        if (!sample)
            continue;
        bool ranked = isfinite(sample->results[0]);
        peers.losses[peers.count++] = ranked ? standing(history, own, peer, sample) : INFINITY;
        peers.unranked += !ranked;
    }
    gsl_sort(peers.losses, 1, peers.count);
    return peers;
}

void peers_free(Peers *peers) {
    free(peers->losses);
}

Verdict peers_verdict(const Peers *peers, double threshold, const char *rule) {
    return (Verdict){.stop = peers->own > threshold,
                     .reason = threshold == -INFINITY ? STOP_INFEASIBLE : STOP_BEHIND,
                     .threshold = threshold,
                     .rule = rule};
}
