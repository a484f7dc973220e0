#include "server/runners/pai_dlc/status.h"

#include <ctype.h>
#include <string.h>

#include "base/schema.h"
#include "base/text.h"

DlcPhase dlc_phase(const json_t *job) {
    const char *status = doc_text(job, "Status");
    if (text_index(status, CHOICES("Succeeded", "SucceededReserving")) >= 0)
        return DLC_SUCCEEDED;
    if (text_index(status, CHOICES("Failed", "FailedReserving", "Stopped")) >= 0)
        return DLC_FAILED;
    return text_equal(status, "Running") || dlc_time(job, "GmtRunningTime") ? DLC_RUNNING : DLC_PREPARING;
}

// A pod's SubStatus is documented as Normal or Evicted. The job's is said to tell of preemption, with no list of
// values. HistoryPods do not count: the job went on after those.
bool dlc_was_reclaimed(const json_t *job) {
    size_t i;
    json_t *pod;
    json_array_foreach (doc_get(job, "Pods"), i, pod)
        if (text_equal(doc_text(pod, "SubStatus"), "Evicted"))
            return true;
    const char *reason = doc_text(job, "ReasonCode") ?: "";
    return strcasestr(reason, "Preempt") || strcasestr(reason, "Evict");
}

char *dlc_describe(const json_t *job) {
    const char *reason = doc_text(job, "ReasonMessage") ?: "";
    return text_format("PAI-DLC job %s is %s%s%.1000s", doc_text(job, "JobId") ?: "", doc_text(job, "Status") ?: "",
                       *reason ? ": " : "", reason);
}

Micros dlc_time(const json_t *job, const char *field) {
    Micros time;
    return clock_parse(doc_text(job, field) ?: "", &time) ? time : 0;
}

const json_t *dlc_primary_pod(const json_t *job) {
    const char *wanted = "Worker";
    size_t i;
    json_t *entry;
    json_array_foreach (doc_get(job, "JobSpecs"), i, entry)
        if (text_index(doc_text(entry, "Type"), CHOICES("Master", "Chief")) >= 0 && doc_integer(entry, "PodCount", 0))
            wanted = NULL; // a worker that comes up first must not be taken for it
    const json_t *worker = NULL;
    json_array_foreach (doc_get(job, "Pods"), i, entry) {
        const char *type = doc_text(entry, "Type") ?: "", *id = doc_text(entry, "PodId");
        if (id && (!strcasecmp(type, "Master") || !strcasecmp(type, "Chief")))
            return entry;
        if (id && wanted && !strcasecmp(type, wanted) && text_ends_with(id, "-0"))
            worker = entry;
    }
    return worker;
}

bool dlc_pod_has_log(const json_t *pod) {
    return doc_text(pod, "PodId") && !text_equal(doc_text(pod, "Status"), "Pending");
}

char *dlc_pod_log_name(const json_t *job, const json_t *pod) {
    const char *id = doc_text(pod, "PodId");
    AUTO_FREE char *prefix = text_format("%s-", doc_text(job, "JobId") ?: "");
    char *name = text_format("%.100s", id + (text_starts_with(id, prefix) ? strlen(prefix) : 0));
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter))
            *letter = '-';
    return name;
}
