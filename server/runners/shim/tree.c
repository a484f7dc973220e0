#include "server/runners/shim/tree.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/runners/sweep.h"

// Finding descendants means reading all of /proc, so we first wait this long: most, such as a pipeline's last process,
// exit by themselves.
static const Micros SWEEP_DELAY = 100 * MILLISECOND;
// The most that a process which outlived its parent may hold up a job that ended by itself.
static const Micros STRAY_GRACE = 2 * SECOND;
// The shims that srun started stop their own processes, so srun gets this much more time than they do.
static const Micros SPREAD_PATIENCE = 15 * SECOND;
// How long a container's client may take to exit once the container has been told to.
static const Micros CLIENT_PATIENCE = 30 * SECOND;

static void close_control(Child *child) {
    if (child->container.folder && child->container.control >= 0)
        close(child->container.control);
    child->container.control = -1;
}

void tree_add(ProcessTree *tree, Child child) {
    child.term_at = NEVER;
    array_push(&tree->children, child);
}

bool tree_reap(ProcessTree *tree, Child *child, int *status) {
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG)) > 0;)
        array_each (known, &tree->children)
            if (known->pid == pid) {
                *child = *known;
                close_control(known);
                *known = tree->children.items[--tree->children.count];
                return true;
            }
    return false;
}

static bool was_warned(const ProcessTree *tree, pid_t group) {
    array_each (warned, &tree->warned_groups)
        if (*warned == group)
            return true;
    return false;
}

void tree_end(ProcessTree *tree, Micros grace, bool linger) {
    Micros now = clock_steady(), kill_at = now + (tree->ending ? grace : MIN(grace, STRAY_GRACE));
    array_each (child, &tree->children) {
        Micros due = now + (linger ? child->linger : 0);
        if (child->role == CHILD_SPREAD)
            due += SPREAD_PATIENCE;
        else if (!was_warned(tree, child->pid))
            child->term_at = MIN(child->term_at, due);
        kill_at = MAX(kill_at, due + grace);
    }
    tree->kill_at = tree->ending ? MIN(tree->kill_at, kill_at) : kill_at;
    tree->ending = true;
}

static void warn(pid_t target) {
    kill(target, SIGTERM);
    kill(target, SIGCONT);
}

static void warn_strays(ProcessTree *tree) {
    FoundList strays = sweep_find_descendants();
    array_each (stray, &strays)
        if (!was_warned(tree, stray->group))
            warn(stray->pid);
    array_free(&strays);
    tree->strays_warned = true;
}

static bool has_descendants(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static Micros kill_all(ProcessTree *tree, Micros now) {
    bool awaits_client = false;
    array_each (child, &tree->children) {
        close_control(child);
        if (child->container.folder && now < tree->kill_at + CLIENT_PATIENCE)
            awaits_client = true;
        else
            kill(-child->pid, SIGKILL);
    }
    if (awaits_client)
        return tree->kill_at + CLIENT_PATIENCE;
    if (!tree->sweep_at)
        tree->sweep_at = now + SWEEP_DELAY;
    if (now < tree->sweep_at)
        return tree->sweep_at;
    tree->sweep_at = now + SWEEP_DELAY;
    // What we may not kill, such as a process under sudo, must not keep the trial running for ever.
    return sweep_kill(sweep_find_descendants()) ? tree->sweep_at : 0;
}

Micros tree_send_due_signals(ProcessTree *tree) {
    if (!tree->ending)
        return NEVER;
    if (!has_descendants())
        return 0;
    Micros now = clock_steady(), next = tree->kill_at;
    if (now >= tree->kill_at)
        return kill_all(tree, now);
    array_each (child, &tree->children) {
        if (child->term_at <= now) {
            if (!child->container.folder || write(child->container.control, "\n", 1) != 1)
                warn(-child->pid);
            array_push(&tree->warned_groups, child->pid);
            child->term_at = NEVER;
        }
        next = MIN(next, child->term_at);
    }
    if (tree->children.count || tree->strays_warned)
        return next;
    if (!tree->sweep_at)
        tree->sweep_at = now + SWEEP_DELAY;
    if (now < tree->sweep_at)
        return MIN(next, tree->sweep_at);
    warn_strays(tree);
    return next;
}
