#include "server/collectors/trim.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

typedef struct {
    char *name;
    int64_t size, block;
} Log;

static int smallest_first(const void *a, const void *b) {
    int64_t first = ((const Log *)a)->size, second = ((const Log *)b)->size;
    return (first > second) - (first < second);
}

// Whole blocks only: part of one would be filled with zeros, which readers could not tell from data.
static void free_start(int folder, const Log *log, int64_t length) {
    if (length < log->block)
        return;
    AUTO_CLOSE int file = openat(folder, log->name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file >= 0)
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, length - length % log->block);
}

void trim_logs(const char *folder, int64_t limit, const char *guarded, int64_t guarded_from) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    ARRAY(Log) logs = {0};
    struct stat status;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
            array_push(&logs, {text_copy(entry->d_name), status.st_size, MAX(status.st_blksize, 1)});
    if (logs.count)
        qsort(logs.items, logs.count, sizeof(Log), smallest_first);
    // Equal shares; what a small log leaves goes to the larger ones.
    int64_t left = logs.count;
    array_each (log, &logs) {
        int64_t kept = MIN(log->size, limit / left), excess = log->size - kept;
        free_start(dirfd(listing), log, text_equal(log->name, guarded) ? MIN(excess, guarded_from) : excess);
        limit -= kept;
        left--;
        free(log->name);
    }
    array_free(&logs);
    closedir(listing);
}
