#include "server/runners/shim/crew.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "server/runners/sweep.h"

// A search reads all of /proc. Most leftovers, such as the end of a pipeline, are gone after this long and spare us it.
static const Micros SWEEP_DELAY = 100 * MILLISECOND;
// The most that a process which outlived its parent may hold up a job that ended by itself.
static const Micros STRAY_GRACE = 2 * SECOND;
// The members behind a spreading command stop their own processes; it is given this much longer than they are.
static const Micros SPREAD_PATIENCE = 15 * SECOND;

void crew_add(Crew *crew, Child child) {
    child.term_at = NEVER;
    array_push(&crew->children, child);
}

bool crew_reap(Crew *crew, Child *child, int *status) {
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG)) > 0;)
        array_each (known, &crew->children)
            if (known->pid == pid) {
                *child = *known;
                *known = crew->children.items[--crew->children.count];
                return true;
            }
    return false;
}

static bool was_warned(const Crew *crew, pid_t group) {
    array_each (warned, &crew->warned_groups)
        if (*warned == group)
            return true;
    return false;
}

void crew_end(Crew *crew, Micros grace, bool linger) {
    Micros now = clock_steady(), kill_at = now + (crew->ending ? grace : MIN(grace, STRAY_GRACE));
    array_each (child, &crew->children) {
        Micros due = now + (linger ? child->linger : 0);
        if (child->role == CHILD_SPREAD)
            due += SPREAD_PATIENCE;
        else if (!was_warned(crew, child->pid))
            child->term_at = MIN(child->term_at, due);
        kill_at = MAX(kill_at, due + grace);
    }
    crew->kill_at = crew->ending ? MIN(crew->kill_at, kill_at) : kill_at;
    crew->ending = true;
}

static void warn(pid_t target) {
    kill(target, SIGTERM);
    kill(target, SIGCONT);
}

static void warn_strays(Crew *crew) {
    FoundList strays = sweep_find_descendants();
    array_each (stray, &strays)
        if (!was_warned(crew, stray->group))
            warn(stray->pid);
    array_free(&strays);
    crew->strays_warned = true;
}

static bool has_descendants(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static Micros kill_all(Crew *crew, Micros now) {
    array_each (child, &crew->children)
        kill(-child->pid, SIGKILL);
    if (!crew->sweep_at)
        crew->sweep_at = now + SWEEP_DELAY;
    if (now < crew->sweep_at)
        return crew->sweep_at;
    crew->sweep_at = now + SWEEP_DELAY;
    // What we may not kill, such as a process under sudo, must not keep the trial running for ever.
    return sweep_kill(sweep_find_descendants()) ? crew->sweep_at : 0;
}

Micros crew_tend(Crew *crew) {
    if (!crew->ending)
        return NEVER;
    if (!has_descendants())
        return 0;
    Micros now = clock_steady(), next = crew->kill_at;
    if (now >= crew->kill_at)
        return kill_all(crew, now);
    array_each (child, &crew->children) {
        if (child->term_at <= now) {
            warn(-child->pid);
            array_push(&crew->warned_groups, child->pid);
            child->term_at = NEVER;
        }
        next = MIN(next, child->term_at);
    }
    if (crew->children.count || crew->strays_warned)
        return next;
    if (!crew->sweep_at)
        crew->sweep_at = now + SWEEP_DELAY;
    if (now < crew->sweep_at)
        return MIN(next, crew->sweep_at);
    warn_strays(crew);
    return next;
}
