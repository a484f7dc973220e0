#include "server/runners/shim/container.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/process.h"
#include "base/text.h"
#include "server/runners/lines.h"
#include "server/runners/log_tail.h"
#include "server/runners/shim/agent.h"
#include "server/runners/shim/images.h"
#include "server/runners/shim/spawn.h"

enum { QUOTED_BYTES = 600, QUOTED_LINES = 3, WALK_DESCRIPTORS = 32 };

static const Micros RECLAIM_TIMEOUT = 600 * SECOND;

static int open_to_all(const char *path, const struct stat *status, int type, struct FTW *place) {
    mode_t wanted = type == FTW_D ? 0777 : 0666;
    if ((type == FTW_D || type == FTW_F) && (status->st_mode & wanted) != wanted)
        chmod(path, (status->st_mode & 07777) | wanted);
    return 0;
}

static bool make_file(const char *path, Error *error) {
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 || error_errno(error, "cannot make %s", path);
}

// An image's own user must be able to use our folders. That shows nothing to the machine's other users, since the
// folders above them stay private.
static bool prepare_mounts(const Process *process, const Image *image, Error *error) {
    array_each (mount, &process->mounts) {
        if (mount->kind == MOUNT_EXISTING && access(mount->source, F_OK) != 0)
            return error_set(error, ERROR_SYSTEM, "cannot mount %s: %s", mount->source, strerror(errno));
        if (mount->kind != MOUNT_EXISTING &&
            !(mount->kind == MOUNT_OWN_FILE ? make_file : file_make_folders)(mount->source, error))
            return false;
        if (mount->kind >= MOUNT_OWN_FOLDER && !image->runs_as_root)
            nftw(mount->source, open_to_all, WALK_DESCRIPTORS, FTW_PHYS);
    }
    return true;
}

static void add_filled(Buffer *out, const Job *job, const char *key, const char *text) {
    AUTO_FREE char *filled = text ? job_fill(job, text) : NULL;
    lines_add(out, key, filled);
}

static void add_all(Buffer *out, const Job *job, const char *key, const Words *words) {
    array_each (word, words)
        add_filled(out, job, key, *word);
}

static void add_variable(Buffer *out, const char *name, const char *value) {
    AUTO_FREE char *entry = value ? text_format("%s=%s", name, value) : NULL;
    lines_add(out, "variable", entry);
}

// The init's launch (protocol.h), of one process. As in Kubernetes, `args` replace the image's arguments, and `command`
// also its entry point.
static void write_launch(Buffer *out, const Job *job, const Process *process, const Image *image, const char *command) {
    lines_add(out, "replica", "");
    lines_add(out, "container", process->name);
    if (command) {
        for (const char *const *word = WORDS("/bin/sh", "-c", command); *word; word++)
            lines_add(out, "word", *word);
    } else {
        if (process->uses_entry_point)
            add_all(out, job, "word", &image->entry_point);
        add_all(out, job, "word", process->argv.count ? &process->argv : &image->arguments);
    }
    array_each (entry, &job->environment)
        if (!text_starts_with(*entry, "PATH="))
            lines_add(out, "variable", *entry);
    for (const char *const *name = WORDS(AGENT_SOCKET_VARIABLE, AGENT_KEY_VARIABLE, "SLURM_JOB_ID"); *name; name++)
        add_variable(out, *name, getenv(*name));
    if (job->needs_agent) // ranks in different containers cannot read each other's memory
        add_variable(out, "OMPI_MCA_btl_vader_single_copy_mechanism", "none");
    add_all(out, job, "variable", &process->environment);
    add_filled(out, job, "folder", process->folder);
    lines_add(out, "from-point", process->from_point ? "" : NULL);
}

// The launch is written before anything reads it, so the pipe must hold all of it.
static bool open_control(int ends[2], const Buffer *launch, Error *error) {
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(error, "cannot make a pipe");
    int needed = (int)launch->length + getpagesize();
    if ((needed <= fcntl(ends[1], F_GETPIPE_SZ) || fcntl(ends[1], F_SETPIPE_SZ, needed) >= 0) &&
        write(ends[1], launch->data, launch->length) == (ssize_t)launch->length)
        return true;
    close(ends[0]);
    close(ends[1]);
    return error_set(error, ERROR_INVALID, "the arguments and variables take %zu bytes, too many for a container",
                     launch->length);
}

// The record is made here, so that it is ours to read whoever writes it.
static char *make_record_folder(const Job *job, Error *error) {
    AUTO_FREE char *folder = text_format("%s/XXXXXX", job->containers_folder);
    if (!mkdtemp(folder)) {
        error_fill_errno(error, "cannot make a folder in %s", job->containers_folder);
        return NULL;
    }
    AUTO_FREE char *record = text_format("%s/record", folder);
    if (!make_file(record, error))
        return NULL;
    nftw(folder, open_to_all, WALK_DESCRIPTORS, FTW_PHYS);
    return TAKE(folder);
}

pid_t container_start(Container *container, const Job *job, const Process *process, const char *command, int output,
                      Error *error) {
    const Engine *engine = engine_find(job, error);
    Image image;
    if (!engine || !images_describe(engine, job, process, &image, error) || !prepare_mounts(process, &image, error) ||
        !(container->folder = make_record_folder(job, error)))
        return -1;
    AUTO_BUFFER Buffer launch = {0};
    lines_add(&launch, "attempt", container->folder);
    write_launch(&launch, job, process, &image, command);
    add_variable(&launch, "CUDA_VISIBLE_DEVICES", engine_visible_gpus(engine, job, process));
    lines_add(&launch, "end", "");
    int ends[2];
    if (!open_control(ends, &launch, error))
        return -1;
    Process mounted = *process;
    memset(&mounted.mounts, 0, sizeof mounted.mounts);
    array_each (mount, &process->mounts)
        array_push(&mounted.mounts, *mount);
    array_push(&mounted.mounts, {container->folder, container->folder});
    Words client = engine_run_command(engine, job, &mounted, image.id, false);
    array_push(&client, "--init");
    pid_t pid = spawn_command(&client, ends[0], output, error);
    array_free(&client);
    array_free(&mounted.mounts);
    close(ends[0]);
    if (pid < 0)
        close(ends[1]);
    container->control = ends[1];
    return pid;
}

Mishap container_mishap(const Container *container, const Job *job, const Process *process, int status, Error *error) {
    Record record;
    if (!record_read(container->folder, &record, error))
        return (Mishap){RECORD_INTERRUPTED, -1};
    if (*record.message) {
        error_fill(error, ERROR_SYSTEM, "", "in the image %s: %s", process->image, record.message);
        return (Mishap){record.outcome, record.exit_code};
    }
    // The OOM killer may have taken the init with the process.
    if (record.outcome || (spawn_exit_code(status) == 128 + SIGKILL && spawn_saw_oom_kill()))
        return (Mishap){RECORD_NONE};
    AUTO_FREE char *said = log_tail(job->attempt_folder, process->log, QUOTED_BYTES, QUOTED_LINES);
    if (record.claimed)
        error_fill(error, ERROR_SYSTEM, "", "its container was killed from outside");
    else
        error_fill(error, ERROR_SYSTEM, "", "cannot start a container of %s: %s", process->image,
                   said ?: "no cause given");
    return (Mishap){record.claimed ? RECORD_INTERRUPTED : RECORD_BLOCKED, -1};
}

static int is_foreign(const char *path, const struct stat *status, int type, struct FTW *place) {
    return type != FTW_NS && status->st_uid != geteuid();
}

// Files of root or of the image's user could be neither served, copied nor removed. Only a container may change them.
static void reclaim(const Engine *engine, const Job *job, const Process *process, const Mount *mount) {
    Image image;
    if (nftw(mount->source, is_foreign, WALK_DESCRIPTORS, FTW_PHYS) <= 0 ||
        !images_describe(engine, job, process, &image, &(Error){0}))
        return;
    Process bare = {0};
    array_push(&bare.mounts, {mount->source, mount->source});
    Words command = engine_run_command(engine, job, &bare, image.id, true);
    array_push(&command, "--reclaim");
    array_push(&command, mount->source);
    array_push(&command, NULL);
    AUTO_BUFFER Buffer ignored = {.limit = 1 << 16};
    process_run(&(Command){command.items, .timeout = RECLAIM_TIMEOUT}, &ignored, &(Error){0});
    array_free(&command);
    array_free(&bare.mounts);
}

void container_clear_up(const Job *job) {
    const Engine *engine = access(job->containers_folder, F_OK) == 0 ? engine_find(job, &(Error){0}) : NULL;
    if (!engine)
        return;
    engine_remove_containers(engine, job);
    Map seen = {0};
    ProcessList processes = job_processes(job);
    array_each (process, &processes)
        array_each (mount, &(*process)->mounts)
            if (mount->kind == MOUNT_OWN_FOLDER && engine->kind != ENGINE_APPTAINER &&
                !map_get(&seen, TEXT_KEY(mount->source))) {
                map_put(&seen, TEXT_KEY(mount->source), mount);
                reclaim(engine, job, *process, mount);
            }
    array_free(&processes);
    map_free(&seen);
    AUTO_FREE char *volumes = text_format("%s/" PLAN_VOLUMES_FOLDER, job->files_folder);
    file_remove_tree(volumes, &(Error){0});
    file_remove_tree(job->containers_folder, &(Error){0});
}
