// trimpot-shim supervises one attempt of one trial, and needs no service to do so. See ../protocol.h and shim.h.
//
//   trimpot-shim --attempt FOLDER   the leader; exits with an errno if it could not claim the attempt
//   trimpot-shim --member           the host of the replica SLURM_PROCID, linked to its leader by stdin and stdout
//   trimpot-shim --init             the first process of a container; see init.h
//   trimpot-shim --reclaim FOLDER   in a container, as root: gives the folder's content to its owner
//   trimpot-shim HOST WORD...       the MPI agent
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "server/runners/protocol.h"
#include "server/runners/shim/agent.h"
#include "server/runners/shim/engine.h"
#include "server/runners/shim/init.h"
#include "server/runners/shim/provenance.h"
#include "server/runners/shim/shim.h"
#include "server/runners/shim/spawn.h"
#include "server/runners/sweep.h"

static int block_signals(void) {
    static const int TAKEN[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ, SIGNAL_STOP, SIGNAL_STOP_NOW};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++)
        sigaddset(&signals, TAKEN[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

// Open MPI and Lightning would take their ranks and hosts from these, and not from the job.
static void forget_slurm_step(void) {
    for (char **entry = environ; *entry;) {
        AUTO_FREE char *name = text_slice(*entry, strcspn(*entry, "="));
        if (!text_starts_with(name, "SLURM_") || text_equal(name, "SLURM_CONF") || text_equal(name, "SLURM_JOB_ID") ||
            !strchr(*entry, '='))
            entry++;
        else
            unsetenv(name);
    }
}

// With these, Lightning and others take the trial for one of srun's tasks, and start no process for its other GPUs.
// They are also there if the service or a worker runs in a Slurm job.
static void forget_slurm_tasks(void) {
    for (const char *const *name = WORDS("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_PROCID",
                                         "SLURM_LOCALID", "SLURM_NODEID");
         *name; name++)
        unsetenv(*name);
}

static int run_member(Shim *shim, int signals) {
    shim->link.input = STDIN_FILENO;
    shim->link.output = STDOUT_FILENO;
    shim->link.member = (int)strtol(getenv("SLURM_PROCID") ?: "0", NULL, 10);
    host_begin(shim);
    forget_slurm_step();
    shim_run(shim, signals);
    host_remove_scratch(shim);
    host_sync_logs(shim);
    return 0;
}

// On a full disk a job fails through no fault of its point.
static void excuse_full_disk(Record *record, const Job *job) {
    struct statvfs disk;
    if (record->outcome != RECORD_FAILED || statvfs(job->attempt_folder, &disk) != 0 || !disk.f_blocks || disk.f_bavail)
        return;
    record->outcome = RECORD_INTERRUPTED;
    snprintf(record->message, sizeof record->message, DISK_WAS_FULL);
}

static int run_leader(Shim *shim, int signals, const Buffer *launch) {
    provenance_write(&shim->job);
    int record = shim->record_file = record_claim(shim->job.attempt_folder);
    if (record < 0)
        return errno == EEXIST ? 0 : errno;
    if (!shim->job.in_containers)
        sweep_set_mark(shim->job.mark);
    if (!shim->job.spread)
        forget_slurm_tasks();
    if (shim->job.on_slurm && shim->job.needs_agent && !shim->job.spread)
        forget_slurm_step();
    if (shim->job.stopped)
        shim_end(shim, RECORD_STOPPED, NULL);
    else if (shim->job.spread)
        leader_spread(shim, launch);
    else
        host_begin(shim);
    shim_run(shim, signals);
    host_remove_scratch(shim);
    host_sync_logs(shim);
    if (shim->job.in_containers)
        container_clear_up(&shim->job);
    excuse_full_disk(&shim->record, &shim->job);
    return record_finish(record, &shim->record) ? 0 : errno;
}

int main(int count, char **arguments) {
    int mode = arguments[1] ? text_index(arguments[1], WORDS("--attempt", "--member", "--init", "--reclaim")) : -1;
    enum { LEADER, MEMBER, INIT, RECLAIM };
    if (mode < 0)
        return agent_main(arguments + 1);
    if (mode == RECLAIM)
        return init_reclaim(arguments[2]);
    int signals = block_signals();
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return errno;
    spawn_prepare();
    if (mode == INIT)
        return init_run(signals);

    static Shim shim; // static, so that what it holds to the end is not taken for a leak
    shim = (Shim){.link = {.input = -1, .output = -1, .member = -1}, .record = EMPTY_RECORD, .listener = -1};
    AUTO_BUFFER Buffer launch = {0};
    if (!job_read(&shim.job, STDIN_FILENO, &launch, &shim.link.received))
        return EBADMSG;
    // mpirun splits the agent's path at these.
    shim.job.agent = strpbrk(arguments[0], " :") ? text_format("/proc/%d/exe", getpid()) : arguments[0];
    if (shim.job.in_containers) {
        // An engine leaves helpers that serve other containers too, so they are neither adopted nor marked.
        prctl(PR_SET_CHILD_SUBREAPER, 0);
        shim.job.agent = SHIM_IN_CONTAINER;
    }
    if (shim.job.only_clears_up) {
        container_clear_up(&shim.job);
        return 0;
    }
    return mode == MEMBER ? run_member(&shim, signals) : run_leader(&shim, signals, &launch);
}
