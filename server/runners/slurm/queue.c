#include "server/runners/slurm/queue.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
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
    {"CANCELLED", CANCELLED_TRACE, RECORD_FAILED, "the Slurm job was cancelled outside Trimpot"},
    {"FAILED"},
    {"COMPLETED"},
};

const char **queue_environment(void) {
    const char **environment = launch_environment(), **kept = environment;
    for (const char **entry = environment; *entry; entry++) {
        // The service may itself be running in a job.
        bool of_a_job = text_starts_with(*entry, "SLURM_") && !text_starts_with(*entry, "SLURM_CONF") &&
                        !text_starts_with(*entry, "SLURM_JWT=");
        if (!of_a_job && !text_starts_with(*entry, "SQUEUE_") && !text_starts_with(*entry, "SCANCEL_") &&
            !text_starts_with(*entry, "CUDA_VISIBLE_DEVICES="))
            *kept++ = *entry;
    }
    *kept = NULL;
    return environment;
}

bool queue_read(Queue *queue, const char *const *environment, Error *error) {
    AUTO_FREE char *user = text_format("--user=%u", getuid());
    const char *argv[] = {"squeue", "--noheader", "--all", "--states=all", user, "--format=%i|%T|%j|%r", NULL};
    queue->text.limit = LARGEST_QUEUE;
    if (!process_run(&(Command){argv, environment, .timeout = COMMAND_TIMEOUT}, &queue->text, error))
        return false;
    for (char *rest = queue->text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, "|"), *state = strsep(&line, "|"), *name = strsep(&line, "|");
        QueueEntry *earlier = line ? map_get(&queue->entries, TEXT_KEY(name)) : NULL;
        if (earlier && queue_state_is_final(earlier->state))
            *earlier = (QueueEntry){id, state, line};
        else if (line && !earlier)
            map_put(&queue->entries, TEXT_KEY(name), memory_copy(&(QueueEntry){id, state, line}, sizeof(QueueEntry)));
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

bool queue_error_passes(const char *message) {
    static const char *const SIGNS[] = {"Unable to contact slurm controller",
                                        "Socket timed out",
                                        "Zero Bytes",
                                        "Transport endpoint",
                                        "Connection re",
                                        "temporarily",
                                        "standby mode",
                                        "MaxSubmit"};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (strstr(message, SIGNS[i]))
            return true;
    return false;
}

bool queue_error_is_about_resources(const char *message) {
    static const char *const SIGNS[] = {"node configuration is not available",
                                        "Memory specification",
                                        "CPU count",
                                        "More processors requested",
                                        "generic resource",
                                        "PerJob",
                                        "PerNode"};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (strstr(message, SIGNS[i]))
            return true;
    return false;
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

void queue_explain_end(const Run *run, const char *state, Record *record) {
    AUTO_FREE char *said = read_output(run);
    for (size_t i = 0; i < COUNT_OF(ENDINGS) && ENDINGS[i].outcome; i++)
        if (state ? text_equal(state, ENDINGS[i].state) : ENDINGS[i].trace && strstr(said, ENDINGS[i].trace)) {
            record->outcome = ENDINGS[i].outcome;
            snprintf(record->message, sizeof record->message, "%s", ENDINGS[i].message);
            return;
        }
    if (record->outcome)
        return;
    if (record->claimed || (!state && !*said)) {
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
