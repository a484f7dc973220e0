#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/runners/shim/agent.h"
#include "server/runners/shim/network.h"
#include "server/runners/shim/shim.h"
#include "server/runners/shim/spawn.h"

static bool hosts(const Shim *shim, int replica) {
    return shim->job.spread ? replica == shim->link.member : true;
}

static void bind_replica(Shim *shim, int index, const char *address) {
    bool needs_port = shim->job.replicas.items[index].needs_port;
    bool needs_metrics_port = shim->job.needs_metrics_port && index == shim->job.primary;
    int port = needs_port ? network_reserve_port() : 0, metrics_port = needs_metrics_port ? network_reserve_port() : 0;
    if ((needs_port && !port) || (needs_metrics_port && !metrics_port))
        shim_end(shim, RECORD_BLOCKED, "no TCP port is free");
    else
        shim_publish(shim, (Event){EVENT_BOUND, index, port, metrics_port, (char *)address});
}

void host_begin(Shim *shim) {
    const Job *job = &shim->job;
    shim->hosted = NEW_ARRAY(Hosted, job->replicas.count);
    if (job->needs_agent && (shim->listener = agent_listen()) < 0)
        shim_end(shim, RECORD_BLOCKED, "cannot open a socket for the MPI agent");
    bool reached_from_afar = job->on_slurm && (job->spread || job->metrics_port);
    AUTO_FREE char *address = reached_from_afar ? network_slurm_address() : text_copy("127.0.0.1");
    for (int i = 0; i < (int)job->replicas.count; i++)
        if (hosts(shim, i))
            bind_replica(shim, i, address);
}

static void report_exit(Shim *shim, int replica, int exit_code, const char *message) {
    if (!shim->hosted[replica].reported)
        shim_publish(shim, (Event){EVENT_EXIT, replica, exit_code, .text = (char *)message});
    shim->hosted[replica].reported = true;
}

// Says which process it is, as far as the job has more than one.
static void name_process(Buffer *out, const Job *job, const Child *child) {
    const Replica *replica = &job->replicas.items[child->replica];
    if (child->role == CHILD_INIT || replica->containers.count > 1)
        buffer_format(out, "the %scontainer %s%s", child->role == CHILD_INIT ? "init " : "", child->process->name,
                      job->replicas.count > 1 ? " of " : "");
    if (job->replicas.count > 1)
        buffer_format(out, "the replica %s", replica->name);
}

static void note_in_log(const Job *job, const Process *process, const char *message) {
    AUTO_FREE char *path = job_log_path(job, process->log);
    AUTO_CLOSE int log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log >= 0)
        dprintf(log, "trimpot: %s\n", message);
}

// See spawn_process for `command`.
static bool start_child(Shim *shim, Child child, const char *command, Error *error) {
    const Job *job = &shim->job;
    AUTO_CLOSE int output = output_open(&shim->outputs, job, child.process->log, error);
    child.linger = child.process->linger;
    child.pid = output < 0           ? -1
                : job->in_containers ? container_start(&child.container, job, child.process, command, output, error)
                                     : spawn_process(job, child.process, command, output, error);
    if (child.pid >= 0)
        tree_add(&shim->tree, child);
    return child.pid >= 0;
}

// For a process that could not run. Only RECORD_FAILED is a failure of its replica; the others end the attempt.
static void report_mishap(Shim *shim, const Child *child, Mishap mishap, const char *cause) {
    if (child->process->sidecar) {
        note_in_log(&shim->job, child->process, cause);
        return;
    }
    AUTO_BUFFER Buffer message = {0};
    name_process(&message, &shim->job, child);
    buffer_format(&message, "%s%s", message.length ? ": " : "", cause);
    // These are handled before the exit, so they are what counts.
    if (mishap.outcome == RECORD_BLOCKED)
        shim_publish(shim, (Event){EVENT_BLOCKED, .first = mishap.exit_code, .text = message.data});
    else if (mishap.outcome != RECORD_FAILED)
        shim_end(shim, mishap.outcome, message.data);
    report_exit(shim, child->replica, EXIT_CANNOT_START, message.data);
}

static void start_process(Shim *shim, int replica, ChildRole role, const Process *process) {
    Error error;
    Child child = {.role = role, .process = process, .replica = replica};
    if (start_child(shim, child, NULL, &error))
        shim->hosted[replica].running += !process->sidecar;
    else
        report_mishap(shim, &child, spawn_mishap(&error), error.message);
}

// Starts the next init container that has to be waited for or, after the last, the containers.
static void start_further(Shim *shim, int index) {
    const Replica *replica = &shim->job.replicas.items[index];
    Hosted *hosted = &shim->hosted[index];
    while (hosted->next_init < replica->init.count && !hosted->running && !hosted->reported)
        start_process(shim, index, CHILD_INIT, &replica->init.items[hosted->next_init++]);
    if (hosted->running || hosted->reported)
        return;
    array_each (process, &replica->containers)
        if (process->argv.count || process->uses_entry_point)
            start_process(shim, index, CHILD_CONTAINER, process);
    hosted->ready = true;
}

static void answer(Shim *shim, int request, int exit_code, const char *message) {
    shim_publish(shim, (Event){EVENT_ANSWER, .first = request, .second = exit_code, .text = (char *)message});
}

// Open MPI names its files after the machine and a rank's place on it, so replicas that share a machine would map each
// other's memory. Each gets a folder of its own for them.
static char *with_own_scratch(Shim *shim, const Event *event) {
    if (!shim->scratch) {
        AUTO_FREE char *name = text_format("%s/trimpot-XXXXXX", access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
        shim->scratch = text_copy(mkdtemp(name));
    }
    AUTO_FREE char *folder = shim->scratch ? text_format("%s/%d", shim->scratch, event->replica) : NULL;
    Buffer command = {0};
    static const char *const SETTINGS[] = {"orte_tmpdir_base", "btl_vader_backing_directory",
                                           "btl_sm_backing_directory", "osc_sm_backing_directory",
                                           "osc_rdma_backing_directory"};
    if (folder && file_make_folders(folder, &(Error){0}))
        for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
            buffer_format(&command, "export OMPI_MCA_%s=%s; ", SETTINGS[i], folder);
    if (folder && shim->job.in_containers) { // for the image's user
        chmod(shim->scratch, 0711);
        chmod(folder, 01777);
    }
    buffer_add(&command, event->text);
    return buffer_detach(&command);
}

void host_remove_scratch(const Shim *shim) {
    if (shim->scratch)
        file_remove_tree(shim->scratch, &(Error){0});
}

static void start_command(Shim *shim, const Event *event) {
    Error error = {.message = "that replica runs no commands"};
    AUTO_FREE char *command = with_own_scratch(shim, event);
    array_each (process, &shim->job.replicas.items[event->replica].containers)
        if (process->agent_target &&
            start_child(shim, (Child){0, CHILD_COMMAND, process, event->replica, event->first}, command, &error))
            return;
    answer(shim, event->first, EXIT_AGENT_FAILED, error.message);
}

// A command waits for its replica's init containers, as ssh would wait for the pod.
static void start_waiting_commands(Shim *shim) {
    size_t kept = 0;
    array_each (event, &shim->commands)
        if (shim->hosted[event->replica].ready) {
            start_command(shim, event);
            free(event->text);
        } else {
            shim->commands.items[kept++] = *event;
        }
    shim->commands.count = kept;
}

void host_handle(Shim *shim, const Event *event) {
    if (event->kind == EVENT_ANSWER) {
        array_each (call, &shim->calls)
            if (call->request == event->first) {
                agent_answer(call->connection, event->second, event->text);
                *call = shim->calls.items[--shim->calls.count];
            }
    } else if (event->kind == EVENT_START && !shim->tree.ending) {
        for (int i = 0; i < (int)shim->job.replicas.count; i++)
            if (hosts(shim, i))
                start_further(shim, i);
    } else if (event->kind == EVENT_COMMAND && hosts(shim, event->replica) && !shim->tree.ending) {
        array_push(&shim->commands, {event->kind, event->replica, event->first, .text = text_copy(event->text)});
        start_waiting_commands(shim);
    }
}

void host_reap(Shim *shim, const Child *child, int status) {
    Error error;
    Mishap mishap = child->container.folder && !shim->tree.ending
                        ? container_mishap(&child->container, &shim->job, child->process, status, &error)
                        : (Mishap){RECORD_NONE};
    if (child->role == CHILD_COMMAND)
        answer(shim, child->request, spawn_exit_code(status), mishap.outcome ? error.message : NULL);
    else if (mishap.outcome)
        report_mishap(shim, child, mishap, error.message);
    if (mishap.outcome || child->role == CHILD_COMMAND || child->process->sidecar || shim->tree.ending)
        return;
    size_t running = --shim->hosted[child->replica].running;
    if (status != 0) {
        AUTO_BUFFER Buffer message = {0};
        name_process(&message, &shim->job, child);
        buffer_add(&message, message.length ? " " : "the process ");
        spawn_describe_exit(&message, &shim->job, child->process, status);
        report_exit(shim, child->replica, spawn_exit_code(status), message.data);
    } else if (child->role == CHILD_INIT) {
        start_further(shim, child->replica);
        start_waiting_commands(shim);
    } else if (!running) {
        report_exit(shim, child->replica, 0, NULL);
    }
}

void host_take_agent_call(Shim *shim) {
    AUTO_BUFFER Buffer request = {0};
    int connection = agent_accept(shim->listener, shim->job.in_containers, &request);
    if (connection < 0)
        return;
    char *command = request.data;
    const char *host = strsep(&command, " ");
    int count = (int)shim->job.replicas.count, replica = 0;
    while (replica < count && !text_equal(shim->job.replicas.items[replica].host, host))
        replica++;
    if (replica == count) {
        AUTO_FREE char *message = text_format("the job has no replica called %s", host);
        agent_answer(connection, EXIT_AGENT_FAILED, message);
        return;
    }
    int number = ++shim->requests * count + shim->link.member; // no other member's request has it
    array_push(&shim->calls, {number, connection});
    shim_publish(shim, (Event){EVENT_COMMAND, replica, number, .text = command});
}

void host_sync_logs(const Shim *shim) {
    array_each (output, &shim->outputs.list) {
        AUTO_FREE char *path = job_log_path(&shim->job, output->log);
        AUTO_CLOSE int log = job_log_has_metrics(&shim->job, output->log) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        if (log >= 0)
            fdatasync(log);
    }
}
