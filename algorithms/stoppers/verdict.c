// Says in plain words why a trial was stopped.
#include "algorithms/search.h"
#include "base/number.h"
#include "base/text.h"

static char *give_reason(const Verdict *verdict, const char *metric, double sign) {
    if (verdict->reason == STOP_INFEASIBLE)
        return text_copy("it breaks a constraint that other trials met at this step");
    if (verdict->reason == STOP_DIVERGED)
        return text_format("%s is not a finite number, where other trials had one by this step", metric);
    if (verdict->reason == STOP_SKETCHED)
        return text_format("the search opens with short trials, to compare many points cheaply, and %s %.6g is enough "
                           "to go by",
                           metric, sign * verdict->loss + 0.0);
    if (verdict->reason == STOP_OUT_OF_REACH)
        return text_format(
            "%s %.6g will not reach the best result, %.6g, at its own pace or at that of any completed trial", metric,
            sign * verdict->loss + 0.0, sign * verdict->threshold + 0.0);
    if (verdict->reason == STOP_UNPROMISING) {
        AUTO_FREE char *chance =
            verdict->chance < 0.01 ? text_copy("under 1%") : text_format("about %.0f%%", 100 * verdict->chance);
        return text_format("%s %.6g is heading for about %.4g, and its chance of beating the leading %.4g is %s, so "
                           "a new trial is a better use of the compute",
                           metric, sign * verdict->loss + 0.0, sign * verdict->forecast + 0.0,
                           sign * verdict->threshold + 0.0, chance);
    }
    return text_format("%s %s is worse than the threshold %s, %s", metric, number_text(sign * verdict->loss + 0.0).text,
                       number_text(sign * verdict->threshold + 0.0).text, verdict->rule);
}

char *verdict_explain(const Verdict *verdict, const char *metric, bool maximize) {
    AUTO_FREE char *reason = give_reason(verdict, metric, maximize ? -1 : 1);
    return text_format("Stopped early by %s at step %lld: %s", verdict->stopper, (long long)verdict->step, reason);
}
