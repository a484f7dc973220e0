#include "server/runners/shim/init.h"

#include <errno.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "server/runners/record.h"
#include "server/runners/shim/spawn.h"
#include "server/runners/shim/tree.h"

enum { WALK_DESCRIPTORS = 32 };

static const Micros ENDLESS_GRACE = SECOND << 30; // the shim outside keeps the time

static void note(Record *record, RecordOutcome outcome, const char *message) {
    record->outcome = outcome;
    snprintf(record->message, sizeof record->message, "%s", message);
}

static void supervise(ProcessTree *tree, Record *record, int signals) {
    struct pollfd waits[] = {{signals, POLLIN}, {STDIN_FILENO, POLLIN}};
    for (Micros due; (due = tree_send_due_signals(tree));) {
        poll(waits, COUNT_OF(waits), (int)(MIN(MAX(due - clock_steady(), 0), 60 * SECOND) / MILLISECOND + 1));
        char request;
        if (waits[1].revents && read(STDIN_FILENO, &request, 1) <= 0)
            waits[1].fd = -1;
        if (waits[1].revents)
            tree_end(tree, waits[1].fd < 0 ? 0 : ENDLESS_GRACE, false);
        for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;)
            if ((info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT) && !tree->ending) {
                note(record, RECORD_INTERRUPTED, "its container was stopped from outside");
                tree_end(tree, ENDLESS_GRACE, false);
            }
        Child child;
        for (int status; tree_reap(tree, &child, &status);) {
            record->exit_code = spawn_exit_code(status);
            if (!tree->ending)
                tree_end(tree, ENDLESS_GRACE, false);
        }
    }
}

int init_run(int signals) {
    static Job job;
    AUTO_BUFFER Buffer launch = {0}, rest = {0};
    if (!job_read(&job, STDIN_FILENO, &launch, &rest))
        return EBADMSG;
    AUTO_CLOSE int file = record_claim(job.attempt_folder);
    if (file < 0) {
        perror(job.attempt_folder);
        return EXIT_CANNOT_START;
    }
    const Process *process = job.replicas.items->containers.items;
    Record record = {.outcome = RECORD_SUCCEEDED, .exit_code = EXIT_CANNOT_START};
    Error error;
    if (process->folder)
        file_make_folders(process->folder, &error); // as Kubernetes does
    pid_t pid = rest.length ? 0 : spawn_process(&job, process, NULL, STDOUT_FILENO, &error);
    static ProcessTree tree;
    if (pid < 0) {
        note(&record, spawn_mishap(&error).outcome, error.message);
        record.exit_code = spawn_mishap(&error).exit_code;
    } else if (pid > 0) { // else it was stopped before the container was up
        tree_add(&tree, (Child){pid, CHILD_CONTAINER, process});
        supervise(&tree, &record, signals);
    }
    record_finish(file, &record);
    return record.exit_code < 0 ? EXIT_CANNOT_START : record.exit_code;
}

static struct stat owner;

static int give_to_owner(const char *path, const struct stat *status, int type, struct FTW *place) {
    return status->st_uid != owner.st_uid && lchown(path, owner.st_uid, owner.st_gid) != 0 && errno != ENOENT;
}

int init_reclaim(const char *folder) {
    return !folder || stat(folder, &owner) != 0 || nftw(folder, give_to_owner, WALK_DESCRIPTORS, FTW_PHYS) != 0;
}
