#include "server/runners/slurm/queue.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/schema.h"
#include "base/text.h"
#include "server/runners/protocol.h"
#include "server/runners/slurm/submission.h"

#define CANCELLED_TRACE " CANCELLED AT "

enum { LARGEST_QUEUE = 64 << 20, LARGEST_OUTPUT = 1 << 20 };

static const Micros COMMAND_TIMEOUT = 30 * SECOND;

// `trace` is what Slurm prints in the job's output, which outlasts its memory of the state.
static const struct {
    const char *state, *trace;
    RecordOutcome outcome;
    const char *message;
} ENDINGS[] = {
    {"TIMEOUT", "DUE TO TIME LIMIT", RECORD_DEADLINE, "the job reached its Slurm time limit"},
    {"DEADLINE", NULL, RECORD_DEADLINE, "Slurm could not run the job before its --deadline"},
    {"PREEMPTED", "DUE TO PREEMPTION", RECORD_INTERRUPTED, "Slurm preempted the job"},
    {"NODE_FAIL", "DUE TO NODE FAILURE", RECORD_INTERRUPTED, "a node of the Slurm job failed"},
    {"BOOT_FAIL", NULL, RECORD_INTERRUPTED, "a node of the Slurm job did not boot"},
    {"OUT_OF_MEMORY", "out-of-memory", RECORD_FAILED, "the Slurm job ran out of memory"},
    {"OUT_OF_MEMORY", "oom_kill event", RECORD_FAILED, "the Slurm job ran out of memory"}, // as newer versions put it
    {"CANCELLED", CANCELLED_TRACE, RECORD_FAILED, "the Slurm job was cancelled outside Trimpot"},
    {"FAILED"},
    {"COMPLETED"},
};

static bool starts_with_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

// sbatch alone reads SBATCH_CLUSTERS, and scancel takes only one cluster, so all commands are given the first.
static char *cluster_variable(void) {
    const char *clusters = getenv("SLURM_CLUSTERS") ?: getenv("SBATCH_CLUSTERS") ?: "";
    int length = (int)strcspn(clusters, ",");
    return length && !text_equal(clusters, "all") ? text_format("SLURM_CLUSTERS=%.*s", length, clusters) : NULL;
}

Texts queue_environment(void) {
    // The service may itself be running in a job.
    const char *const *dropped =
        CHOICES("SLURM_", "SQUEUE_", "SCANCEL_",
                "CUDA_VISIBLE_DEVICES=", "SBATCH_CLUSTERS=", "SBATCH_ARRAY_INX=", "SBATCH_WAIT=");
    AUTO_FREE const char **ours = launch_environment();
    Texts kept = {0};
    for (const char **entry = ours; *entry; entry++)
        if (!starts_with_any(*entry, dropped) || starts_with_any(*entry, CHOICES("SLURM_CONF", "SLURM_JWT=")))
            array_push(&kept, text_copy(*entry));
    char *cluster = cluster_variable();
    if (cluster)
        array_push(&kept, cluster);
    array_push(&kept, NULL);
    return kept;
}

// As squeue writes it, in local time; 0 if there is none.
static Micros parse_time(const char *text) {
    struct tm fields = {.tm_isdst = -1};
    return text && strptime(text, "%Y-%m-%dT%H:%M:%S", &fields) ? MAX(mktime(&fields), 0) * SECOND : 0;
}

bool queue_read(Queue *queue, const char *const *environment, Error *error) {
    AUTO_FREE char *user = text_format("--user=%u", getuid());
    const char *argv[] = {"squeue", "--noheader", "--all", "--states=all", user, "--format=%i|%T|%e|%j|%r", NULL};
    queue->text.limit = LARGEST_QUEUE;
    if (!process_run(&(Command){argv, environment, .timeout = COMMAND_TIMEOUT}, &queue->text, error))
        return false;
    for (char *rest = queue->text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, "|"), *state = strsep(&line, "|"), *end = strsep(&line, "|");
        const char *name = strsep(&line, "|");
        QueueEntry entry = {id, state, line, queue_state_is_final(state) ? parse_time(end) : 0};
        QueueEntry *earlier = line ? map_get(&queue->entries, TEXT_KEY(name)) : NULL;
        if (earlier && queue_state_is_final(earlier->state))
            *earlier = entry;
        else if (line && !earlier)
            map_put(&queue->entries, TEXT_KEY(name), memory_copy(&entry, sizeof entry));
    }
    return true;
}

void queue_free(Queue *queue) {
    map_each (entry, &queue->entries)
        free(entry->value);
    map_free(&queue->entries);
    buffer_free(&queue->text);
}

void queue_cancel(const Texts *ids, const char *signal, const char *const *environment) {
    if (!ids->count)
        return;
    AUTO_TEXTS Texts argv = {0};
    array_push(&argv, text_copy("scancel"));
    array_push(&argv, text_copy("--quiet"));
    if (signal) {
        array_push(&argv, text_copy("--batch"));
        array_push(&argv, text_format("--signal=%s", signal));
    }
    array_each (id, ids)
        array_push(&argv, text_copy(*id));
    array_push(&argv, NULL);
    AUTO_BUFFER Buffer output = {.limit = LARGEST_OUTPUT};
    Error error;
    if (!process_run(&(Command){(const char **)argv.items, environment, .timeout = COMMAND_TIMEOUT}, &output, &error))
        log_write(LOG_DEBUG, NULL, "%s", error.message); // it is sent again for as long as the job lives
}

bool queue_state_is_final(const char *state) {
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (text_equal(state, ENDINGS[i].state))
            return true;
    return false;
}

static bool mentions_any(const char *text, const char *const *parts) {
    for (; *parts; parts++)
        if (strcasestr(text, *parts))
            return true;
    return false;
}

bool queue_error_passes(const char *message) {
    const char *const *no_answer = CHOICES("Unable to contact", "Unable to connect", "connection", "Socket timed out",
                                           "missing socket", "Zero Bytes", "Transport endpoint", "send failure",
                                           "receive failure", "standby mode", "configuration source");
    const char *const *busy =
        CHOICES("temporarily", "try again", "please retry", "rate limit", " busy", "SubmitJob", "MaxSubmit");
    const char *const *drained = CHOICES("inactive or drain", "not available now", "down, drained or reserved");
    return mentions_any(message, no_answer) || mentions_any(message, busy) || mentions_any(message, drained);
}

bool queue_error_is_about_resources(const char *message) {
    return mentions_any(message, CHOICES("node configuration is not available", "Memory ", "CPU count", "Node count",
                                         "More processors requested", "generic resource", "QOS policy"));
}

static char *read_output(const Run *run) {
    AUTO_FREE char *path = submission_output_path(run);
    AUTO_BUFFER Buffer output = {.limit = LARGEST_OUTPUT};
    file_read(path, &output, &(Error){0});
    return text_copy(buffer_text(&output));
}

// Slurm signals a job's processes before its shim, which may have recorded their exit by the time that it is told.
// Before it signals any, it prints "*** JOB 9 ON node CANCELLED AT ...", whatever the cause.
void queue_correct_result(const Run *run, Record *record) {
    if (record->outcome != RECORD_SUCCEEDED && record->outcome != RECORD_FAILED)
        return;
    AUTO_FREE char *said = read_output(run);
    const char *notice = strstr(said, "*** JOB ");
    if (!notice || !strstr(notice, CANCELLED_TRACE))
        return;
    record->outcome = RECORD_INTERRUPTED;
    record->replica = record->exit_code = -1;
    snprintf(record->message, sizeof record->message, "Slurm ended the job");
}

void queue_explain_end(const Run *run, const QueueEntry *entry, Record *record) {
    const char *state = entry ? entry->state : NULL;
    if (entry && record->claimed && !record->end)
        record->end = entry->end;
    AUTO_FREE char *said = read_output(run);
    for (size_t i = 0; i < COUNT_OF(ENDINGS) && ENDINGS[i].outcome; i++)
        if (state ? text_equal(state, ENDINGS[i].state) : ENDINGS[i].trace && strstr(said, ENDINGS[i].trace)) {
            record->outcome = ENDINGS[i].outcome;
            snprintf(record->message, sizeof record->message, "%s", ENDINGS[i].message);
            return;
        }
    if (record->outcome)
        return;
    if (!record->claimed && !state && !*said) {
        record->outcome = RECORD_BLOCKED;
        snprintf(
            record->message, sizeof record->message,
            "sbatch accepted the job, but squeue does not list it and it has not run. Check that both speak to one "
            "cluster, and that the nodes see trialsFolder");
    } else if (record->claimed) {
        record->outcome = RECORD_INTERRUPTED;
        snprintf(record->message, sizeof record->message, "the Slurm job was lost, and left no result");
    } else {
        record->outcome = RECORD_BLOCKED;
        snprintf(record->message, sizeof record->message,
                 "the Slurm job could not start " SHIM_NAME "; the nodes must see it, and trialsFolder, at the same "
                 "paths as the service%s%.600s",
                 *said ? ". It said: " : "", said);
    }
}
