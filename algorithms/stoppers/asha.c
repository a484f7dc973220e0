// Asynchronous successive halving. Rung k stands at step min_resource × reduction_factor^k. A trial that reaches a rung
// goes on only if it is within the best 1/reduction_factor of those that have reached it so far.
#include "algorithms/stoppers/peers.h"
#include "algorithms/stoppers/type.h"

enum { SPAN = 4 * PEER_SPAN }; // rungs are few, so each can afford more peers

// The step of the highest rung at or below `step`, or 0.
static double rung_below(double min_resource, double factor, int64_t step) {
    double rung = 0, height = min_resource;
    while (height <= (double)step) {
        rung = height;
        height *= factor;
    }
    return rung;
}

// A report that passes several rungs is judged once, at the highest: trials that report every 1,000 steps would
// otherwise be culled several times over on the same evidence.
static Verdict judge(void *state, const SamplerContext *context, TrialNumber trial) {
    const Settings *settings = &context->problem->stopper_settings;
    const Curve *curve = history_curve(context->history, trial);
    double factor = settings_number(settings, "reduction_factor", 3);
    double rung = rung_below(settings_number(settings, "min_resource", 1), factor, curve_latest(curve)->step);
    if (rung == 0 || (curve->steps > 1 && (double)curve->previous_step >= rung))
        return (Verdict){0};
    AUTO_PEERS Peers peers = peers_gather(context->history, trial, (int64_t)fmin(ceil(rung), 0x1p62), false, SPAN);
    if (peers.count == 0)
        return (Verdict){0};
    size_t places = (size_t)fmax(1, (double)(peers.count + 1) / factor);
    return peers_verdict(&peers, peers.losses[places - 1], "the cut-off of its rung");
}

static const SettingRule rules[] = {
    {"min_resource", SETTING_INTEGER, .min = 1},
    {"reduction_factor", SETTING_NUMBER, .min = 2},
    {0},
};

const StopperType asha_stopper = {"asha", rules, .judge = judge};
