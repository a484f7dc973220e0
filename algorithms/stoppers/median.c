// Stops a trial that is worse than the median of its peers at the same step.
// A peer is another trial that has a finite loss at that step, and has either reached the step or completed.
#include "algorithms/stoppers/peers.h"
#include "algorithms/stoppers/type.h"

static Verdict judge(void *state, const SamplerContext *context, TrialNumber trial) {
    const Settings *settings = &context->problem->stopper_settings;
    int64_t step = curve_latest(history_curve(context->history, trial))->step;
    if ((double)step < settings_number(settings, "start_step", 4))
        return (Verdict){0};
    double least = settings_number(settings, "min_trials_required", 3);
    size_t span = (size_t)fmin(fmax(PEER_SPAN, 2 * least), (double)context->history->trials.count);
    AUTO_PEERS Peers peers = peers_gather(context->history, trial, step, true, span);
    size_t count = peers.count - peers.unranked;
    if ((double)count < least)
        return (Verdict){0};
    double lower = peers.losses[(count - 1) / 2], upper = peers.losses[count / 2];
    return peers_verdict(&peers, isinf(lower) ? upper : lower / 2 + upper / 2, "the median of the other trials");
}

static const SettingRule rules[] = {
    {"min_trials_required", SETTING_INTEGER, .min = 1},
    {"start_step", SETTING_INTEGER, .min = 1},
    {0},
};

const StopperType median_stopper = {"medianstop", rules, .judge = judge};
