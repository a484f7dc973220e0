#include "server/runners/shim/provenance.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "server/runners/protocol.h"

#define COMMIT_LINE "# branch.oid "

enum { MOST_OUTPUT = 1 << 20 };
static const Micros TIMEOUT = 10 * SECOND;

// Starting git to learn that there is no repository would double the cost of a short trial.
static bool is_in_repository(const char *folder) {
    AUTO_FREE char *path = realpath(folder, NULL);
    for (char *end = path ? path + strlen(path) : NULL; end; end = strrchr(path, '/')) {
        *end = '\0';
        AUTO_FREE char *marker = text_format("%s/.git", path);
        if (access(marker, F_OK) == 0)
            return true;
    }
    return false;
}

// Without optional locks it cannot get in the way of the user's own git, and without fsmonitor it starts no daemon.
static void add_commit(Buffer *out, const char *folder) {
    const char *const *argv = WORDS("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder, "status",
                                    "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no");
    AUTO_BUFFER Buffer output = {.limit = MOST_OUTPUT};
    Error error;
    if (!process_run(&(Command){argv, .timeout = TIMEOUT}, &output, &error) && error.code != ERROR_TOO_LARGE)
        return;
    const char *text = buffer_text(&output), *line = strstr(text, COMMIT_LINE),
               *commit = line ? line + strlen(COMMIT_LINE) : "";
    int length = (int)strspn(commit, "0123456789abcdef");
    bool dirty = strstr(text, "\n1 ") || strstr(text, "\n2 ") || strstr(text, "\nu ");
    if (length)
        buffer_format(out, " %.*s %d", length, commit, dirty);
}

// NULL in a container, whose folder is one of its image.
static const char *working_folder(const Job *job) {
    if (job->in_containers || (size_t)job->primary >= job->replicas.count)
        return NULL;
    array_each (process, &job->replicas.items[job->primary].containers)
        if (text_equal(process->log, job->primary_log))
            return process->folder ?: ".";
    return NULL;
}

void provenance_write(const Job *job) {
    struct utsname system;
    AUTO_FREE char *path = text_format("%s/" PROVENANCE_FILE, job->attempt_folder);
    if (job->stopped || job->only_clears_up || uname(&system) != 0)
        return;
    AUTO_BUFFER Buffer line = {0};
    buffer_add(&line, system.nodename);
    const char *folder = working_folder(job);
    if (folder && is_in_repository(folder))
        add_commit(&line, folder);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        dprintf(file, "%s\n", line.data);
}
