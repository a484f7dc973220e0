#include "server/runners/shim/job.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "server/runners/lines.h"
#include "server/runners/protocol.h"

#define LAST(array) (&(array).items[(array).count - 1])
#define LAST_LINE "\nend \n"

static void take_text(const Line *line, const char *key, const char **slot) {
    if (line_is(line, key))
        *slot = line->value;
}

static void take_number(const Line *line, const char *key, int64_t *slot) {
    if (line_is(line, key))
        *slot = line_number(line);
}

static void take_word(const Line *line, const char *key, Words *words) {
    if (line_is(line, key))
        array_push(words, line->value);
}

static void take_process(const Line *line, const char *key, Processes *processes, Process **current) {
    if (!line_is(line, key))
        return;
    array_push(processes, {.name = line->value});
    *current = LAST(*processes);
}

static void read_mount_line(Mount *mount, const Line *line) {
    take_text(line, "mount-target", &mount->target);
    mount->read_only |= line_is(line, "read-only");
    if (line_is(line, "mount-kind"))
        mount->kind = (MountKind)line_number(line);
}

static void read_process_line(Process *process, const Line *line) {
    take_text(line, "log", &process->log);
    take_text(line, "folder", &process->folder);
    take_text(line, "fills", &process->fills);
    take_word(line, "word", &process->argv);
    take_word(line, "variable", &process->environment);
    take_number(line, "linger", &process->linger);
    take_text(line, "image", &process->image);
    take_text(line, "pull-policy", &process->pull_policy);
    take_text(line, "gpus", &process->gpus);
    take_number(line, "millicores", &process->millicores);
    take_number(line, "memory", &process->memory);
    if (line_is(line, "mount"))
        array_push(&process->mounts, {.source = line->value});
    else if (process->mounts.count)
        read_mount_line(LAST(process->mounts), line);
    process->uses_entry_point |= line_is(line, "uses-entry-point");
    process->from_point |= line_is(line, "from-point");
    process->sidecar |= line_is(line, "sidecar");
    process->agent_target |= line_is(line, "target");
}

static void read_replica_line(Replica *replica, const Line *line, Process **current) {
    take_text(line, "host", &replica->host);
    take_process(line, "init", &replica->init, current);
    take_process(line, "container", &replica->containers, current);
    replica->decides |= line_is(line, "decides");
    replica->may_fail |= line_is(line, "may-fail");
    replica->needs_port |= line_is(line, "needs-port");
}

static void read_job_line(Job *job, const Line *line, Process **current) {
    take_text(line, "attempt", &job->attempt_folder);
    take_text(line, "files-folder", &job->files_folder);
    take_text(line, "primary-log", &job->primary_log);
    take_text(line, "metrics-port", &job->metrics_port);
    take_text(line, "spread", &job->spread);
    take_number(line, "mark", &job->mark);
    take_number(line, "deadline", &job->deadline);
    take_number(line, "running-limit", &job->running_limit);
    take_number(line, "grace", &job->grace);
    take_word(line, "peer-log", &job->peer_logs);
    take_word(line, "common", &job->environment);
    take_process(line, "step", &job->steps, current);
    take_text(line, "engine", &job->engine);
    take_word(line, "engine-option", &job->engine_options);
    take_word(line, "run-option", &job->run_options);
    take_text(line, "containers-folder", &job->containers_folder);
    take_text(line, "shared-cache", &job->shared_cache);
    take_text(line, "experiment-cache", &job->experiment_cache);
    job->in_containers |= line_is(line, "in-containers");
    job->only_clears_up |= line_is(line, "only-clears-up");
    job->on_slurm |= line_is(line, "slurm");
    job->stopped |= line_is(line, "stopped");
    job->any_decides |= line_is(line, "any-decides");
    job->needs_agent |= line_is(line, "needs-agent");
    job->needs_metrics_port |= line_is(line, "needs-metrics-port");
    if (line_is(line, "primary"))
        job->primary = (int)line_number(line);
    else if (line_is(line, "replica"))
        array_push(&job->replicas, {.name = line->value});
    else if (line_is(line, "file"))
        array_push(&job->files, {.name = line->value});
    else if (job->files.count)
        take_text(line, "content", &LAST(job->files)->content);
}

bool job_read(Job *job, int descriptor, Buffer *text, Buffer *rest) {
    const char *end = NULL;
    while (!end) {
        char block[1 << 14];
        size_t searched = text->length > strlen(LAST_LINE) ? text->length - strlen(LAST_LINE) : 0;
        ssize_t length = read(descriptor, block, sizeof block);
        if (length <= 0)
            return false;
        buffer_append(text, block, length);
        end = strstr(text->data + searched, LAST_LINE);
    }
    end += strlen(LAST_LINE);
    buffer_add(rest, end);
    buffer_truncate(text, end - text->data);

    Process *process = NULL;
    Line line;
    for (char *cursor = job->storage = text_copy(text->data); lines_next(&cursor, &line);) {
        read_job_line(job, &line, &process);
        if (job->replicas.count)
            read_replica_line(LAST(job->replicas), &line, &process);
        if (process)
            read_process_line(process, &line);
    }
    return job->attempt_folder && (size_t)job->primary < job->replicas.count;
}

char *job_fill(const Job *job, const char *text) {
    Buffer out = {0};
    for (const char *late; (late = strstr(text, LATE_OPENING));) {
        buffer_append(&out, text, late - text);
        char value = late[strlen(LATE_OPENING)], *end;
        const Replica *replica = &job->replicas.items[strtoul(late + strlen(LATE_OPENING) + 1, &end, 10)];
        if (value == LATE_PORT || value == LATE_METRICS_PORT)
            buffer_format(&out, "%d", value == LATE_PORT ? replica->port : replica->metrics_port);
        else
            buffer_add(&out, value == LATE_AGENT ? job->agent : replica->address);
        text = end + strlen(LATE_CLOSING);
    }
    buffer_add(&out, text);
    return buffer_detach(&out);
}

char *job_log_path(const Job *job, const char *log) {
    return text_format("%s/logs/%s.log", job->attempt_folder, log);
}

bool job_log_has_metrics(const Job *job, const char *log) {
    array_each (peer, &job->peer_logs)
        if (text_equal(*peer, log))
            return true;
    return text_equal(job->primary_log, log);
}

ProcessList job_processes(const Job *job) {
    ProcessList all = {0};
    array_each (step, &job->steps)
        array_push(&all, step);
    array_each (replica, &job->replicas) {
        array_each (process, &replica->init)
            array_push(&all, process);
        array_each (process, &replica->containers)
            array_push(&all, process);
    }
    return all;
}
