// The local runner: one shim for each attempt, watched through a pidfd.
//
// It keeps no state that a crash could lose. On starting, and whenever a shim exits, `inspect` reads the attempt's
// record and does the one thing that is left: watch its shim, report its result, clear up after a lost shim, or start
// one. Starting one too many is harmless, as only one can claim the record.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/map.h"
#include "base/text.h"
#include "server/runners/launch.h"
#include "server/runners/protocol.h"
#include "server/runners/sweep.h"

static const Micros RETRY_DELAY = SECOND, SWEEP_DELAY = 50 * MILLISECOND, IMAGE_DELAY = 100 * MILLISECOND;
static const Micros FIRST_LOOK = 100 * MILLISECOND, LAST_LOOK = 20 * SECOND;

typedef struct {
    const Config *config;
    RunnerHost host;
    char *shim_path;
    const char **environment;
    Micros boot;
    Loop *loop;
    Map attempts; // by id; the loop's alone
} Local;

typedef struct {
    Local *local;
    const Run *run;
    pid_t child; // a shim that we started and have not reaped, or 0
    int shim;    // from process_watch, or -1
    pid_t shim_pid;
    LoopTimer *timer, *provenance_timer;
    Micros provenance_delay, running_since;
    Micros start; // of a shim that was lost, or 0
    bool stopping;
    bool cleared;                        // a shim has been started to remove the containers of a lost one
    char said[sizeof((Record){0}).wait]; // what it last waited for
    Micros grace;                        // negative for the job's own
} Attempt;

typedef struct {
    Local *local;
    int64_t id;
    Micros grace;
} StopRequest;

static void inspect(void *argument);

static void unwatch(Attempt *attempt) {
    loop_cancel_timer(attempt->local->loop, &attempt->provenance_timer);
    if (attempt->shim < 0)
        return;
    loop_cancel_timer(attempt->local->loop, &attempt->timer);
    loop_unwatch(attempt->local->loop, attempt->shim);
    close(attempt->shim);
    attempt->shim = -1;
}

static void finish(Attempt *attempt, const Record *record) {
    map_remove(&attempt->local->attempts, ID_KEY(attempt->run->id));
    launch_report(attempt->local->host, attempt->run, record);
    free(attempt);
}

// For what passes, such as a full disk or too many processes.
static void try_later(Attempt *attempt, const Error *error) {
    launch_say(attempt->local->host, attempt->run, RUN_WAITING, error->message);
    loop_set_timer(attempt->local->loop, &attempt->timer, RETRY_DELAY, inspect, attempt);
}

// Ends an attempt that has no shim and no result.
static void clear_up(Attempt *attempt, bool claimed, RecordOutcome outcome, const char *reason) {
    // A shim from before a crash could still be on its way; taking the claim ourselves keeps it from running.
    AUTO_CLOSE int claim = claimed ? -1 : record_claim(attempt->run->attempt_folder);
    bool overtaken = !claimed && claim < 0 && errno == EEXIST;
    if (overtaken || (claimed && sweep_kill(sweep_find_marked(launch_mark(attempt->run))))) {
        loop_set_timer(attempt->local->loop, &attempt->timer, SWEEP_DELAY, inspect, attempt);
        return;
    }
    Record record = EMPTY_RECORD;
    record.outcome = attempt->stopping ? RECORD_STOPPED : outcome;
    record.start = attempt->start;
    snprintf(record.message, sizeof record.message, "%s", attempt->stopping ? "" : reason);
    finish(attempt, &record);
}

static void fail_to_start(Attempt *attempt, const Error *error) {
    if (attempt->stopping || error->code == ERROR_NOT_FOUND)
        clear_up(attempt, false, RECORD_BLOCKED, error->message);
    else
        try_later(attempt, error);
}

// A shim that has not yet blocked the signal dies of it. That is safe, as it has not started anything either.
static void signal_stop(const Attempt *attempt) {
    int milliseconds = attempt->grace < 0 ? INT_MAX : (int)MIN(attempt->grace / MILLISECOND, INT_MAX);
    if (attempt->stopping && attempt->shim >= 0)
        process_signal(attempt->shim, attempt->shim_pid, attempt->grace == 0 ? SIGNAL_STOP_NOW : SIGNAL_STOP,
                       milliseconds);
}

static void on_shim_exit(void *argument, int descriptor, uint32_t events) {
    Attempt *attempt = argument;
    unwatch(attempt);
    int status = 0;
    if (attempt->child)
        waitpid(attempt->child, &status, 0);
    attempt->child = 0;
    Record record;
    Error error;
    if (status == 0 || !record_read(attempt->run->attempt_folder, &record, &error) || record.claimed || record.shim) {
        inspect(attempt);
        return;
    }
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    error_fill_errno(&error, SHIM_NAME " could not start in %s", attempt->run->attempt_folder);
    fail_to_start(attempt, &error);
}

static void say_progress(Attempt *attempt, const Record *record);

static void look_for_progress(void *argument) {
    Attempt *attempt = argument;
    Record record;
    record_read(attempt->run->attempt_folder, &record, &(Error){0});
    say_progress(attempt, &record);
}

// Says it again until the shim, which may have to wait for git, has noted the provenance.
static void repeat_running(void *argument) {
    Attempt *attempt = argument;
    attempt->provenance_delay = attempt->provenance_delay ? 2 * attempt->provenance_delay : FIRST_LOOK;
    if (!launch_say_running(attempt->local->host, attempt->run, attempt->running_since, NULL) &&
        attempt->provenance_delay < LAST_LOOK)
        loop_set_timer(attempt->local->loop, &attempt->provenance_timer, attempt->provenance_delay, repeat_running,
                       attempt);
}

static void say_progress(Attempt *attempt, const Record *record) {
    const char *wait = launch_wait(attempt->run, record);
    if (!wait) {
        attempt->running_since = record->start;
        repeat_running(attempt);
        return;
    }
    if (!text_equal(wait, attempt->said))
        launch_say(attempt->local->host, attempt->run, RUN_WAITING, wait);
    snprintf(attempt->said, sizeof attempt->said, "%s", wait);
    loop_set_timer(attempt->local->loop, &attempt->timer, IMAGE_DELAY, look_for_progress, attempt);
}

static void watch(Attempt *attempt, pid_t pid) {
    Error error;
    Record again = {.shim = pid, .start = clock_now()};
    attempt->shim = process_watch(attempt->shim_pid = pid);
    // Only the lock proves that the pid of an adopted shim had not been reused by the time that we opened it.
    if (attempt->shim >= 0 && (attempt->child || record_read(attempt->run->attempt_folder, &again, &error)) &&
        again.shim == pid && loop_watch(attempt->local->loop, attempt->shim, EPOLLIN, on_shim_exit, attempt, &error)) {
        if (!attempt->cleared)
            say_progress(attempt, &again);
        return;
    }
    unwatch(attempt);
    loop_set_timer(attempt->local->loop, &attempt->timer, RETRY_DELAY, inspect, attempt);
}

static void start_shim(Attempt *attempt) {
    Local *local = attempt->local;
    AUTO_BUFFER Buffer launch = {0};
    launch_write(&launch, attempt->run, local->config,
                 (LaunchOptions){.stopped = attempt->stopping, .only_clears_up = attempt->cleared});
    Command command = {.argv = (const char *[]){local->shim_path, "--attempt", attempt->run->attempt_folder, NULL},
                       .environment = local->environment,
                       .input = launch.data,
                       .input_length = launch.length};
    Error error;
    pid_t pid = process_start(&command, -1, -1, &error);
    if (pid < 0 && error.code == ERROR_NOT_FOUND)
        error_fill(&error, error.code, "", "%s; it must be in the same folder as trimpot", error.message);
    if (pid < 0)
        fail_to_start(attempt, &error);
    else
        watch(attempt, attempt->child = pid);
}

static void inspect(void *argument) {
    Attempt *attempt = argument;
    const Run *run = attempt->run;
    // A claim is not synced, to keep trials cheap, so a power cut may have taken it from an attempt that did run.
    bool rebooted = run->adopted && run->first_start < attempt->local->boot;
    Record record;
    Error error;
    if (attempt->child) {
        watch(attempt, attempt->child);
        signal_stop(attempt);
    } else if (!record_read(run->attempt_folder, &record, &error)) {
        try_later(attempt, &error);
    } else if (record.outcome) {
        finish(attempt, &record);
    } else if (record.shim) {
        watch(attempt, record.shim);
        signal_stop(attempt);
    } else if ((record.claimed || rebooted) && run->plan && run->plan->in_containers && !attempt->cleared) {
        attempt->cleared = true;
        start_shim(attempt);
    } else if (record.claimed || rebooted) {
        attempt->start = record.start;
        clear_up(attempt, record.claimed, RECORD_INTERRUPTED,
                 rebooted ? "the machine was restarted" : "its " SHIM_NAME " was killed");
    } else if (run->has_run) {
        // Its folder is gone, as after a restore, but its processes may not be. The next look ends them.
        AUTO_CLOSE int claim = record_claim(run->attempt_folder);
        loop_set_timer(attempt->local->loop, &attempt->timer, claim < 0 ? RETRY_DELAY : 0, inspect, attempt);
    } else if (!run->plan) {
        clear_up(attempt, false, RECORD_INTERRUPTED, CANNOT_BE_STARTED);
    } else {
        start_shim(attempt);
    }
}

static void begin(void *argument) {
    Attempt *attempt = argument;
    map_put(&attempt->local->attempts, ID_KEY(attempt->run->id), attempt);
    inspect(attempt);
}

static void local_start(void *runner, const Run *run) {
    Attempt *attempt = NEW(Attempt);
    *attempt = (Attempt){.local = runner, .run = run, .shim = -1, .grace = -1};
    loop_post(attempt->local->loop, begin, attempt);
}

static void begin_stop(void *argument) {
    AUTO_FREE StopRequest *request = argument;
    Attempt *attempt = map_get(&request->local->attempts, ID_KEY(request->id));
    if (!attempt)
        return;
    attempt->stopping = true;
    if (request->grace >= 0 && (attempt->grace < 0 || request->grace < attempt->grace))
        attempt->grace = request->grace;
    signal_stop(attempt);
}

static void local_stop(void *runner, int64_t id, Micros grace) {
    Local *local = runner;
    loop_post(local->loop, begin_stop, memory_copy(&(StopRequest){local, id, grace}, sizeof(StopRequest)));
}

static void local_close(void *runner) {
    AUTO_FREE Local *local = runner;
    loop_stop(local->loop);
    map_each (entry, &local->attempts) {
        AUTO_FREE Attempt *attempt = entry->value;
        if (attempt->shim >= 0)
            close(attempt->shim);
    }
    map_free(&local->attempts);
    free(local->environment);
    free(local->shim_path);
}

static void *local_open(const Config *config, RunnerHost host, Error *error) {
    struct sysinfo system = {0};
    sysinfo(&system);
    Local *local = NEW(Local);
    *local = (Local){.config = config,
                     .host = host,
                     .shim_path = process_sibling(SHIM_NAME),
                     .environment = launch_environment(),
                     .boot = clock_now() - system.uptime * SECOND,
                     .loop = loop_start("local-runner", NULL, NULL, error)};
    if (local->loop)
        return local;
    local_close(local);
    return NULL;
}

static void local_check(const Config *config, const json_t *job, const Plan *plan, Faults *faults) {
    if (!plan || plan->in_containers)
        return;
    array_each (replica, &plan->replicas)
        if (replica->resources.cpu > 0 || replica->resources.memory > 0)
            faults_warning(faults, "", "%s: the local runner neither reserves nor limits cpu and memory",
                           plan->resources_field);
}

const RunnerType LOCAL_RUNNER = {.name = "local",
                                 .on_this_host = true,
                                 .shares_files = true,
                                 .needs_plan = true,
                                 .check = local_check,
                                 .open = local_open,
                                 .start = local_start,
                                 .stop = local_stop,
                                 .close = local_close};
