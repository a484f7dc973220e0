// Finding all the processes of an attempt, however they have detached themselves.
//
// While the shim lives they are its descendants. For when it has been killed they carry a mark: the soft value of
// RLIMIT_LOCKS, which Linux has not enforced since 2.4. Unlike a session or a variable, that is inherited through
// setsid and `env -i`, and unlike a pid it means nothing after a reboot.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

typedef struct {
    pid_t pid, group;
} Found;

typedef ARRAY(Found) FoundList;

// Marks this process and all that it will start.
void sweep_set_mark(int64_t mark);

// The live processes that carry the mark or descend from one that does. The caller frees the list.
FoundList sweep_find_marked(int64_t mark);
FoundList sweep_find_descendants(void);
// Sends KILL to each and frees the list. False if none that may be killed was left.
bool sweep_kill(FoundList list);
