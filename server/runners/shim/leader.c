#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/runners/shim/shim.h"
#include "server/runners/shim/spawn.h"
#include "server/runners/shim/steps.h"

// The first verdict stands.
static void note_verdict(Shim *shim, RecordOutcome outcome, int replica, int exit_code, const char *message) {
    if (shim->record.outcome)
        return;
    shim->record = (Record){.outcome = outcome, .replica = replica, .exit_code = exit_code};
    snprintf(shim->record.message, sizeof shim->record.message, "%s", message);
    shim->decided_at = clock_steady();
}

static void decide(Shim *shim, RecordOutcome outcome, int replica, int exit_code, const char *message) {
    if (shim->record.outcome)
        return;
    note_verdict(shim, outcome, replica, exit_code, message);
    shim_end(shim, outcome, NULL);
}

void leader_spread(Shim *shim, const Buffer *launch) {
    int down[2], up[2];
    pid_t pid = pipe2(down, O_CLOEXEC) == 0 && pipe2(up, O_CLOEXEC) == 0 ? spawn_fork() : -1;
    if (pid < 0) {
        decide(shim, RECORD_BLOCKED, -1, -1, "cannot start srun: out of processes or descriptors");
        return;
    }
    if (pid == 0) {
        if (dup2(down[0], STDIN_FILENO) >= 0 && dup2(up[1], STDOUT_FILENO) >= 0)
            execl("/bin/sh", "sh", "-c", shim->job.spread, NULL);
        _exit(EXIT_CANNOT_START);
    }
    close(down[0]);
    close(up[1]);
    fcntl(down[1], F_SETFL, O_NONBLOCK);
    shim->link.input = up[0];
    shim->link.output = down[1];
    shim->link.members = shim->job.replicas.count;
    shim->link.pieces = NEW_ARRAY(Buffer, shim->link.members);
    buffer_add(&shim->link.unsent, launch->data);
    Micros linger = 0;
    array_each (replica, &shim->job.replicas)
        array_each (process, &replica->containers)
            linger = MAX(linger, process->linger);
    tree_add(&shim->tree, (Child){pid, CHILD_SPREAD, .linger = linger});
}

static bool write_file(const Job *job, const char *folder, const char *name, const char *content, Error *error) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    AUTO_FREE char *filled = job_fill(job, content);
    return file_make_folders(folder, error) && file_write_atomically(path, filled, strlen(filled), error);
}

static bool write_files(const Job *job, Error *error) {
    array_each (file, &job->files)
        if (!write_file(job, job->files_folder, file->name, file->content, error))
            return false;
    AUTO_BUFFER Buffer peers = {0};
    array_each (log, &job->peer_logs)
        buffer_format(&peers, "%s\n", *log);
    if (peers.length && !write_file(job, job->attempt_folder, "metrics-logs", peers.data, error))
        return false;
    if (!job->metrics_port)
        return true;
    AUTO_FREE char *endpoint = text_format("%s:%s", job->replicas.items[job->primary].address, job->metrics_port);
    return write_file(job, job->attempt_folder, "metrics-endpoint", endpoint, error);
}

static void prepare_further(Shim *shim) {
    if (shim->next_step == shim->job.steps.count) {
        Job *job = &shim->job;
        if (job->running_limit)
            job->deadline = MIN(job->deadline ?: NEVER, clock_now() + job->running_limit);
        shim_publish(shim, (Event){EVENT_START});
        return;
    }
    const Process *step = &shim->job.steps.items[shim->next_step++];
    Error error;
    pid_t pid = steps_start(&shim->job, &shim->outputs, step, &error);
    if (pid < 0)
        decide(shim, RECORD_BLOCKED, -1, -1, error.message);
    else
        tree_add(&shim->tree, (Child){pid, CHILD_STEP, step});
}

static void begin_preparing(Shim *shim) {
    Error error;
    pid_t pid = 0;
    if (!write_files(&shim->job, &error) ||
        (shim->job.in_containers && (pid = steps_fetch_images(&shim->job, shim->record_file, &error)) < 0))
        decide(shim, RECORD_BLOCKED, -1, -1, error.message);
    else if (pid)
        tree_add(&shim->tree, (Child){pid, CHILD_IMAGES});
    else
        prepare_further(shim);
}

static void judge_exit(Shim *shim, const Event *event) {
    const Replica *replica = &shim->job.replicas.items[event->replica];
    size_t deciders = 0;
    array_each (other, &shim->job.replicas)
        deciders += other->decides;
    bool failed = event->first != 0;
    *(failed ? &shim->failed : &shim->succeeded) += replica->decides;
    size_t needed = shim->job.any_decides ? 1 : deciders;
    if (failed && (!replica->may_fail || deciders - shim->failed < needed))
        decide(shim, RECORD_FAILED, event->replica, event->first, event->text);
    else if (!failed && shim->succeeded >= needed)
        decide(shim, RECORD_SUCCEEDED, -1, 0, "");
}

void leader_handle(Shim *shim, const Event *event) {
    if (event->kind == EVENT_END) {
        note_verdict(shim, event->first, -1, -1, event->text);
    } else if (event->kind == EVENT_BLOCKED) {
        decide(shim, RECORD_BLOCKED, -1, event->first, event->text);
    } else if (event->kind == EVENT_EXIT) {
        judge_exit(shim, event);
    } else if (event->kind == EVENT_BOUND && ++shim->bound == shim->job.replicas.count && !shim->record.outcome) {
        begin_preparing(shim);
    }
}

void leader_reap(Shim *shim, const Child *child, int status) {
    AUTO_BUFFER Buffer message = {0};
    if (shim->record.outcome)
        return;
    if (child->role == CHILD_SPREAD && shim->bound == shim->job.replicas.count) {
        decide(shim, RECORD_INTERRUPTED, -1, -1, "srun lost a replica");
    } else if (child->role == CHILD_SPREAD) {
        decide(shim, RECORD_BLOCKED, -1, -1,
               "srun could not start the replicas; see slurm.out in the attempt's folder");
    } else if (status == 0) {
        if (child->role == CHILD_IMAGES)
            record_note_start(shim->record_file);
        prepare_further(shim);
    } else if (steps_error()) {
        if (child->process)
            buffer_format(&message, "the preparation step %s could not start: ", child->process->name);
        buffer_add(&message, steps_error()->message);
        decide(shim, spawn_mishap(steps_error()).outcome, -1, -1, message.data);
    } else if (child->role == CHILD_IMAGES) {
        decide(shim, RECORD_INTERRUPTED, -1, -1, "the pull of its image was cut short");
    } else {
        buffer_format(&message, "the preparation step %s ", child->process->name);
        spawn_describe_exit(&message, &shim->job, child->process, status);
        decide(shim, RECORD_FAILED, -1, spawn_exit_code(status), message.data);
    }
}
