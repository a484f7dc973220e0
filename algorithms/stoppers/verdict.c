// Says in plain words why a trial was stopped.
#include "algorithms/search.h"
#include "base/number.h"
#include "base/text.h"

static char *give_reason(const Verdict *verdict, const char *metric, double sign) {
    if (verdict->reason == STOP_INFEASIBLE)
        return text_copy("it breaks a constraint that other trials met at this step");
    return text_format("%s %s is worse than the threshold %s, %s", metric, number_text(sign * verdict->loss + 0.0).text,
                       number_text(sign * verdict->threshold + 0.0).text, verdict->rule);
}

char *verdict_explain(const Verdict *verdict, const char *metric, bool maximize) {
    AUTO_FREE char *reason = give_reason(verdict, metric, maximize ? -1 : 1);
    return text_format("Stopped early by %s at step %lld: %s", verdict->stopper, (long long)verdict->step, reason);
}
