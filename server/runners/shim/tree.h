// The children of a shim, and how they and all their descendants are brought to an end.
//
// Each child leads a process group, which gets TERM. When the children have gone, the processes that they left in
// other groups get TERM too, so that none gets it twice. When the grace is over, whatever is left gets KILL.
// A container's client gets neither: the init inside is told, and does the same for the processes there.
#pragma once

#include <sys/types.h>

#include "server/runners/shim/container.h"

typedef enum { CHILD_IMAGES, CHILD_STEP, CHILD_INIT, CHILD_CONTAINER, CHILD_COMMAND, CHILD_SPREAD } ChildRole;

typedef struct {
    pid_t pid;
    ChildRole role;
    const Process *process; // NULL for CHILD_IMAGES and CHILD_SPREAD
    int replica;
    int request; // the agent's, for CHILD_COMMAND
    Micros linger;
    Micros term_at;
    Container container; // has a folder if the child is the client of one
} Child;

// All zeros is an empty one. Times are those of clock_steady.
typedef struct {
    ARRAY(Child) children;
    ARRAY(pid_t) warned_groups;
    bool ending, strays_warned;
    Micros kill_at, sweep_at;
} ProcessTree;

void tree_add(ProcessTree *tree, Child child);
// Takes the next child that has ended, and passes over other descendants. False if there is none for now.
bool tree_reap(ProcessTree *tree, Child *child, int *status);
// May be repeated, which only ever shortens the wait. With `linger`, each child first gets its time to end by itself.
void tree_end(ProcessTree *tree, Micros grace, bool linger);
// Sends the signals that are due. Returns when to call it again, or 0 once the tree is ending and nothing is left.
Micros tree_send_due_signals(ProcessTree *tree);
