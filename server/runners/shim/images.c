#include "server/runners/shim/images.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "server/runners/log_tail.h"
#include "server/runners/record.h"
#include "server/runners/shim/spawn.h"

#define PULL_LOG "image-pull"
// The id, then words that begin with a letter for their role. They are in hexadecimal, as they may hold any byte.
#define DESCRIPTION_FORMAT                                                                                             \
    "{{.Id}} u{{printf \"%x\" .Config.User}}{{range .Config.Entrypoint}} e{{printf \"%x\" .}}{{end}}"                  \
    "{{range .Config.Cmd}} a{{printf \"%x\" .}}{{end}}"

enum { QUOTED_BYTES = 600, QUOTED_LINES = 3 };

static char *path_for(const char *folder, const char *image, const char *ending) {
    return text_format("%s/image-%016" PRIx64 "%s", folder, hash_bytes(image, strlen(image)), ending);
}

static bool is_apptainer_file(const char *image) {
    return *image == '/';
}

static char *apptainer_file(const Job *job, const char *image) {
    return is_apptainer_file(image) ? text_copy(image) : path_for(job->shared_cache, image, ".sif");
}

// Leaves its description for images_describe.
static bool is_present(const Engine *engine, const Job *job, const char *image, Error *error) {
    if (engine->kind == ENGINE_APPTAINER) {
        AUTO_FREE char *file = apptainer_file(job, image);
        return access(file, R_OK) == 0 || error_errno(error, "cannot read %s", file);
    }
    AUTO_BUFFER Buffer description = {0};
    AUTO_FREE char *path = path_for(job->containers_folder, image, "");
    const char *format = DESCRIPTION_FORMAT;
    return engine_ask(engine, WORDS("image", "inspect", "--format", format, "--", image), &description, error) &&
           file_write_atomically(path, description.data, description.length, error);
}

// As in Kubernetes, a name without a registry is Docker Hub's. Podman would ask, or refuse it.
static char *with_registry(const char *image) {
    AUTO_FREE char *first = text_slice(image, strcspn(image, "/"));
    bool has_registry = strchr(image, '/') && (strpbrk(first, ".:") || text_equal(first, "localhost"));
    return text_format("%s%s", has_registry ? "" : "docker.io/", image);
}

static bool pull(const Engine *engine, const Job *job, const char *image, Error *error) {
    AUTO_FREE char *name = with_registry(image), *log_path = job_log_path(job, PULL_LOG);
    AUTO_FREE char *address = strstr(image, "://") ? text_copy(image) : text_format("docker://%s", name);
    AUTO_FREE char *file = apptainer_file(job, image), *partial = text_format("%s.part", file);
    bool to_file = engine->kind == ENGINE_APPTAINER;
    AUTO_CLOSE int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return error_errno(error, "cannot open %s", log_path);
    Words command =
        engine_command(engine, to_file ? WORDS("pull", "--force", partial, address) : WORDS("pull", "--", name));
    pid_t pid = spawn_command(&command, -1, log, error);
    array_free(&command);
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return false;
    if (status == 0)
        return !to_file || (syncfs(log), rename(partial, file) == 0) || error_errno(error, "cannot make %s", file);
    AUTO_FREE char *said = log_tail(job->attempt_folder, PULL_LOG, QUOTED_BYTES, QUOTED_LINES);
    return error_set(error, ERROR_SYSTEM, "%s", said ?: "the pull failed");
}

static bool fetch(const Engine *engine, const Job *job, const Process *process, int record, Error *error) {
    const char *image = process->image;
    bool may_pull = !text_equal(process->pull_policy, "Never") && !is_apptainer_file(image);
    // `Always` pulls once for each experiment, so that its trials are run by the same code.
    AUTO_FREE char *mark = may_pull && text_equal(process->pull_policy, "Always")
                               ? path_for(job->experiment_cache, image, ".pulled")
                               : NULL;
    if ((!mark || access(mark, F_OK) == 0) && is_present(engine, job, image, error))
        return true;
    if (!may_pull)
        return false;
    AUTO_FREE char *message = text_format("Waiting for the image %s to be pulled", image);
    record_note_wait(record, message);
    AUTO_FREE char *lock_path = path_for(job->shared_cache, image, ".lock");
    if (!file_make_folders(job->shared_cache, error) || !file_make_folders(job->experiment_cache, error))
        return false;
    AUTO_CLOSE int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        return error_errno(error, "cannot lock %s", lock_path);
    if ((!mark || access(mark, F_OK) == 0) && is_present(engine, job, image, error))
        return true;
    return pull(engine, job, image, error) && is_present(engine, job, image, error) &&
           (!mark || file_write_atomically(mark, "", 0, error));
}

bool images_fetch(const Job *job, int record, Error *error) {
    const Engine *engine = engine_find(job, error);
    if (!engine || !file_make_folders(job->containers_folder, error))
        return false;
    Words fetched = {0};
    array_push(&fetched, NULL);
    ProcessList processes = job_processes(job);
    bool ok = true;
    array_each (each, &processes) {
        const Process *process = *each;
        if (!ok || !process->image || text_index(process->image, fetched.items) >= 0)
            continue;
        fetched.items[fetched.count - 1] = process->image;
        array_push(&fetched, NULL);
        ok = fetch(engine, job, process, record, error) ||
             error_set(error, process->from_point ? ERROR_INVALID : ERROR_SYSTEM, "cannot get the image %s: %s",
                       process->image, error->message);
    }
    array_free(&processes);
    array_free(&fetched);
    return ok;
}

static char *decode_in_place(char *hexadecimal) {
    size_t length = strlen(hexadecimal) / 2;
    for (size_t i = 0; i < length; i++)
        hexadecimal[i] = (char)strtol((char[]){hexadecimal[2 * i], hexadecimal[2 * i + 1], '\0'}, NULL, 16);
    hexadecimal[length] = '\0';
    return hexadecimal;
}

bool images_describe(const Engine *engine, const Job *job, const Process *process, Image *image, Error *error) {
    *image = (Image){.runs_as_root = true}; // or, with Apptainer, as ourselves
    if (engine->kind == ENGINE_APPTAINER) {
        image->id = apptainer_file(job, process->image);
        array_push(&image->entry_point, "/.singularity.d/runscript");
        return true;
    }
    AUTO_FREE char *path = path_for(job->containers_folder, process->image, "");
    Buffer description = {0};
    if (!file_read(path, &description, error))
        return false;
    char *rest = description.data;
    image->id = strsep(&rest, " ");
    for (char *word; (word = strsep(&rest, " \n")) && *word;) {
        const char *text = decode_in_place(word + 1);
        if (*word == 'u')
            image->runs_as_root = text_index(text, WORDS("", "0", "root", "0:0", "root:root")) >= 0;
        else
            array_push(*word == 'e' ? &image->entry_point : &image->arguments, text);
    }
    return true;
}
