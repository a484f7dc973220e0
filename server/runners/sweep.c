#include "server/runners/sweep.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"

typedef struct {
    Found found;
    pid_t parent;
    bool alive, chosen;
} Entry;

void sweep_set_mark(int64_t mark) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark, limit.rlim_max});
}

static bool read_entry(pid_t pid, Entry *entry) {
    char path[32], text[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *fields = file >= 0 && read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    char state;
    int threads;
    *entry = (Entry){.found.pid = pid};
    if (!fields || sscanf(fields, ") %c %d %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d", &state,
                          &entry->parent, &entry->found.group, &threads) != 4)
        return false;
    entry->alive = state != 'Z' || threads > 1; // it holds its memory and devices until its last thread has ended
    return true;
}

static bool is_marked(pid_t pid, int64_t mark) {
    struct rlimit limit;
    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur == (rlim_t)mark;
}

static bool is_us(pid_t pid, int64_t us) {
    return pid == us;
}

static FoundList find(bool (*is_root)(pid_t pid, int64_t argument), int64_t argument) {
    ARRAY(Entry) entries = {0};
    DIR *processes = opendir("/proc");
    for (struct dirent *item; processes && (item = readdir(processes));) {
        pid_t pid = (pid_t)strtol(item->d_name, NULL, 10);
        Entry entry;
        if (pid > 0 && read_entry(pid, &entry)) {
            entry.chosen = is_root(pid, argument);
            array_push(&entries, entry);
        }
    }
    if (processes)
        closedir(processes);

    FoundList list = {0};
    Map chosen = {0};
    for (size_t before = SIZE_MAX; chosen.count != before;) { // once pids wrap, a child can come before its parent
        before = chosen.count;
        array_each (entry, &entries)
            if ((entry->chosen |= map_get(&chosen, ID_KEY(entry->parent)) != NULL))
                map_put(&chosen, ID_KEY(entry->found.pid), entry);
    }
    array_each (entry, &entries)
        if (entry->chosen && entry->alive && entry->found.pid != getpid())
            array_push(&list, entry->found);
    map_free(&chosen);
    array_free(&entries);
    return list;
}

FoundList sweep_find_marked(int64_t mark) {
    return find(is_marked, mark);
}

FoundList sweep_find_descendants(void) {
    return find(is_us, getpid());
}

bool sweep_kill(FoundList list) {
    bool any = false;
    array_each (found, &list)
        any |= kill(found->pid, SIGKILL) == 0;
    array_free(&list);
    return any;
}
