// The Slurm runner: one batch job for each attempt, whose script is the shim.
//
// Results come from the attempt's record in the shared folder, so they do not depend on how long Slurm remembers a
// job. The queue is read once per interval, for why jobs wait and for those that end without a result.
//
// No attempt is submitted twice. sbatch's stdout is a locked file, and the lock lasts as long as sbatch does, even if
// we die. Whenever we are unsure whether a job exists, we wait for that lock and then look for the job's name in the
// queue, and at the record, before submitting.
//
// Everything runs on one thread, which waits for squeue and scancel but not for sbatch, as that may retry for minutes.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/text.h"
#include "server/runners/point_text.h"
#include "server/runners/protocol.h"
#include "server/runners/slurm/queue.h"
#include "server/runners/slurm/submission.h"

enum { LARGEST_REPLY = 1 << 16 };

static const Micros SHORTEST_INTERVAL = 100 * MILLISECOND, RECORD_INTERVAL = SECOND;
static const Micros SOON = 20 * MILLISECOND;     // gathers the stops of one command into one scancel
static const Micros STOP_PATIENCE = 30 * SECOND; // after the grace, until Slurm is asked to end the job its own way

typedef enum { POSTPONED, UNSUBMITTED, SUBMITTING, UNSURE, SUBMITTED } Phase;
typedef enum { CANCEL_NONE, CANCEL_GENTLY, CANCEL_NOW, CANCEL_JOB } Cancel;

typedef struct Slurm Slurm;

typedef struct {
    Slurm *slurm;
    const Run *run;
    Phase phase;
    char *job_id, *said;
    Record record;
    bool sbatch_gone;     // it was seen to be, before the queue was read
    bool seen_over;       // at the last poll; the record may lag behind on a network disk
    RecordOutcome ending; // why we are ending it, if we are
    Micros kill_at, give_up_at;
    Cancel sent; // since the last poll
} Attempt;

struct Slurm {
    const Config *config;
    RunnerHost host;
    char *shim_path;
    Texts environment;
    Micros interval, next_poll;
    Loop *loop;
    LoopTimer *timer;
    Map attempts;    // by id
    Map unsubmitted; // likewise, oldest first
    Attempt *submitting;
    pid_t sbatch;
    int sbatch_watch;
};

typedef struct {
    Slurm *slurm;
    int64_t id;
    Micros grace;
} StopRequest;

static void tick(void *argument);
static void submit_next(Slurm *slurm);

static const char *const *environment_of(const Slurm *slurm) {
    return (const char *const *)slurm->environment.items;
}

static void say(Attempt *attempt, RunState state, const char *message) {
    if (!text_equal(attempt->said, message))
        launch_say(attempt->slurm->host, attempt->run, state, message);
    text_assign(&attempt->said, message);
}

static void forget(Attempt *attempt) {
    free(attempt->job_id);
    free(attempt->said);
    free(attempt);
}

static int open_in_attempt(const Run *run, const char *name) {
    AUTO_FREE char *path = text_format("%s/%s", run->attempt_folder, name);
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

// NFS remembers for a while that a file is missing, and how long it is, until it is opened here.
static void refresh_files(const Run *run) {
    AUTO_FREE char *log = text_format("logs/%s.log", run->primary_log);
    AUTO_CLOSE int log_file = open_in_attempt(run, log);
    AUTO_CLOSE int record_file = open_in_attempt(run, "record");
}

static void finish_in_state(Attempt *attempt, RunState state, const char *message) {
    Slurm *slurm = attempt->slurm;
    map_remove(&slurm->attempts, ID_KEY(attempt->run->id));
    map_remove(&slurm->unsubmitted, ID_KEY(attempt->run->id));
    refresh_files(attempt->run);
    if (message)
        launch_say(slurm->host, attempt->run, state, message);
    else
        launch_report(slurm->host, attempt->run, &attempt->record);
    forget(attempt);
}

// Reports the record.
static void finish(Attempt *attempt) {
    finish_in_state(attempt, RUN_ENDED, NULL);
}

static void finish_as_asked(Attempt *attempt) {
    Record *record = &attempt->record;
    *record = (Record){
        .outcome = attempt->ending, .replica = -1, .exit_code = -1, .start = record->start, .end = record->end};
    finish(attempt);
}

static void queue_for_submission(Attempt *attempt) {
    attempt->phase = UNSUBMITTED;
    map_put(&attempt->slurm->unsubmitted, ID_KEY(attempt->run->id), attempt);
}

// The experiment's other attempts would get the same answer, so all wait for the next poll. Other experiments go on.
static void postpone(Attempt *attempt, const char *why) {
    Slurm *slurm = attempt->slurm;
    attempt->phase = UNSURE;
    say(attempt, RUN_WAITING, why);
    map_each (entry, &slurm->unsubmitted) {
        Attempt *other = entry->value;
        if (!text_equal(other->run->experiment_uid, attempt->run->experiment_uid))
            continue;
        map_remove(&slurm->unsubmitted, ID_KEY(other->run->id));
        other->phase = POSTPONED;
        say(other, RUN_WAITING, why);
    }
}

static void take_sbatch_reply(Attempt *attempt, int status) {
    AUTO_FREE char *path = text_format("%s/sbatch.out", attempt->run->attempt_folder);
    AUTO_BUFFER Buffer reply = {.limit = LARGEST_REPLY};
    file_read(path, &reply, &(Error){0});
    while (reply.length && reply.data[reply.length - 1] == '\n')
        buffer_truncate(&reply, reply.length - 1);
    const char *text = buffer_text(&reply), *last_line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    size_t digits = strspn(last_line, "0123456789");
    if (status == 0 && digits) {
        attempt->phase = SUBMITTED;
        free(attempt->job_id);
        attempt->job_id = text_slice(last_line, digits);
        AUTO_FREE char *message = text_format("Slurm job %s is pending", attempt->job_id);
        say(attempt, RUN_WAITING, message);
    } else if (status == 0 || WIFSIGNALED(status) || queue_error_passes(text)) {
        postpone(attempt, *text ? text : "sbatch gave no answer");
    } else {
        finish_in_state(attempt,
                        queue_error_is_about_resources(text) && point_text_in_resources(attempt->run) ? RUN_REFUSED
                                                                                                      : RUN_BLOCKED,
                        *text ? text : "sbatch failed");
    }
}

static void on_sbatch_exit(void *argument, int descriptor, uint32_t events) {
    Slurm *slurm = argument;
    loop_unwatch(slurm->loop, descriptor);
    close(descriptor);
    int status = 0;
    waitpid(slurm->sbatch, &status, 0);
    take_sbatch_reply(TAKE(slurm->submitting), status);
    submit_next(slurm);
}

static bool start_sbatch(Slurm *slurm, const Run *run, const Texts *argv, Error *error) {
    AUTO_CLOSE int reply = open_in_attempt(run, "sbatch.out");
    if (reply < 0 || ftruncate(reply, 0) != 0)
        return error_errno(error, "cannot write in %s", run->attempt_folder);
    flock(reply, LOCK_EX); // on a file system without locks, the record still keeps a second job from running
    refresh_files(run);
    AUTO_BUFFER Buffer script = {0};
    submission_script(&script, run, slurm->config, slurm->shim_path);
    Command command = {(const char **)argv->items, environment_of(slurm), .input = script.data,
                       .input_length = script.length};
    if ((slurm->sbatch = process_start(&command, reply, reply, error)) < 0)
        return false;
    slurm->sbatch_watch = process_watch(slurm->sbatch);
    if (loop_watch(slurm->loop, slurm->sbatch_watch, EPOLLIN, on_sbatch_exit, slurm, error))
        return true;
    file_close_indirect(&slurm->sbatch_watch);
    waitpid(slurm->sbatch, NULL, 0);
    return false;
}

static void submit_next(Slurm *slurm) {
    while (!slurm->submitting && slurm->unsubmitted.count) {
        Attempt *attempt = slurm->unsubmitted.oldest->value;
        map_remove(&slurm->unsubmitted, ID_KEY(attempt->run->id));
        attempt->phase = SUBMITTING;
        AUTO_TEXTS Texts argv = {0};
        Error error;
        if (attempt->ending)
            finish_as_asked(attempt);
        else if (!attempt->run->plan)
            finish_in_state(attempt, RUN_DISRUPTED, CANNOT_BE_STARTED);
        else if (submission_command(&argv, attempt->run, slurm->config, &error) &&
                 start_sbatch(slurm, attempt->run, &argv, &error))
            slurm->submitting = attempt;
        else if (error.code == ERROR_INVALID || error.code == ERROR_NOT_FOUND)
            finish_in_state(attempt, RUN_BLOCKED, error.message);
        else
            postpone(attempt, error.message);
    }
}

static bool sbatch_is_gone(const Run *run) {
    AUTO_CLOSE int reply = open_in_attempt(run, "sbatch.out");
    return flock(reply, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static void say_running(Attempt *attempt) {
    AUTO_FREE char *message = text_format("Slurm job %s is running", attempt->job_id);
    if (!text_equal(attempt->said, message))
        launch_say_running(attempt->slurm->host, attempt->run, attempt->record.start, message);
    text_assign(&attempt->said, message);
}

// Follows the queue, for an attempt whose record was read after it.
static void follow_queue(Attempt *attempt, const Queue *queue) {
    AUTO_FREE char *name = submission_job_name(attempt->run);
    const QueueEntry *entry = map_get(&queue->entries, TEXT_KEY(name));
    if (attempt->phase == UNSURE && !entry && !attempt->record.claimed) {
        if (attempt->sbatch_gone)
            queue_for_submission(attempt);
        return;
    }
    attempt->phase = SUBMITTED;
    attempt->sent = CANCEL_NONE;
    if (entry)
        text_assign(&attempt->job_id, entry->id);
    bool over = entry ? queue_state_is_final(entry->state) : !attempt->record.shim, was_over = attempt->seen_over;
    attempt->seen_over = over;
    if (over && attempt->ending && (was_over || !attempt->record.claimed)) {
        finish_as_asked(attempt);
    } else if (over && (was_over || attempt->record.outcome)) {
        queue_explain_end(attempt->run, entry, &attempt->record);
        finish(attempt);
    } else if (entry && !over && !attempt->record.claimed) {
        bool pending = text_equal(entry->state, "PENDING"), explained = pending && !text_equal(entry->reason, "None");
        AUTO_FREE char *message = text_format("Slurm job %s is %s%s%s", entry->id, pending ? "pending" : "starting",
                                              explained ? ": " : "", explained ? entry->reason : "");
        say(attempt, RUN_WAITING, message);
    }
}

// `queue` is NULL between polls, and when the poll failed with `trouble`.
static void follow(Attempt *attempt, const Queue *queue, const char *trouble) {
    Record *record = &attempt->record;
    Error error;
    if (attempt->phase == SUBMITTING)
        return;
    if (attempt->phase == POSTPONED && (queue || attempt->ending))
        queue_for_submission(attempt);
    if (attempt->phase > UNSUBMITTED && !record_read(attempt->run->attempt_folder, record, &error)) {
        say(attempt, RUN_WAITING, error.message);
        return;
    }
    queue_correct_result(attempt->run, record);
    Micros deadline = launch_deadline(attempt->run);
    if (!attempt->ending && !record->claimed && deadline && clock_now() >= deadline)
        attempt->ending = RECORD_DEADLINE;
    if (record->outcome && record->outcome != RECORD_INTERRUPTED) {
        finish(attempt);
    } else if (attempt->ending && (record->outcome || attempt->phase <= UNSUBMITTED)) {
        finish_as_asked(attempt);
    } else if (attempt->phase > UNSUBMITTED) {
        if (record->claimed && launch_wait(attempt->run, record))
            say(attempt, RUN_WAITING, launch_wait(attempt->run, record));
        else if (record->claimed && attempt->job_id)
            say_running(attempt);
        else if (trouble && !record->claimed)
            say(attempt, RUN_WAITING, trouble);
        if (queue)
            follow_queue(attempt, queue);
    }
}

static Cancel cancel_due(const Attempt *attempt) {
    if (!attempt->ending || attempt->phase != SUBMITTED || !attempt->job_id || attempt->seen_over)
        return CANCEL_NONE;
    if (!attempt->record.claimed || clock_steady() >= attempt->give_up_at)
        return CANCEL_JOB;
    return attempt->kill_at && clock_steady() >= attempt->kill_at ? CANCEL_NOW : CANCEL_GENTLY;
}

static void send_cancels(Slurm *slurm) {
    const char *signals[] = {
        [CANCEL_GENTLY] = SIGNAL_STOP_NAME, [CANCEL_NOW] = SIGNAL_STOP_NOW_NAME, [CANCEL_JOB] = NULL};
    for (Cancel cancel = CANCEL_GENTLY; cancel <= CANCEL_JOB; cancel++) {
        AUTO_TEXTS Texts ids = {0};
        map_each (entry, &slurm->attempts) {
            Attempt *attempt = entry->value;
            // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see that `finish` takes attempts off the map
            if (cancel_due(attempt) == cancel && attempt->sent != cancel) {
                attempt->sent = cancel;
                array_push(&ids, text_copy(attempt->job_id));
            }
        }
        queue_cancel(&ids, signals[cancel], environment_of(slurm));
    }
}

static bool needs_queue(Slurm *slurm) {
    bool needed = false;
    map_each (entry, &slurm->attempts) {
        Attempt *attempt = entry->value;
        attempt->sbatch_gone = attempt->phase == UNSURE && sbatch_is_gone(attempt->run);
        needed |= attempt->phase != UNSUBMITTED && attempt->phase != SUBMITTING;
    }
    return needed;
}

static void tick(void *argument) {
    Slurm *slurm = argument;
    __attribute__((cleanup(queue_free))) Queue queue = {0};
    Error error;
    bool polled = clock_steady() >= slurm->next_poll && needs_queue(slurm);
    bool known = polled && queue_read(&queue, environment_of(slurm), &error);
    if (polled)
        slurm->next_poll = clock_steady() + slurm->interval;
    map_each (entry, &slurm->attempts)
        follow(entry->value, known ? &queue : NULL, polled && !known ? error.message : NULL);
    send_cancels(slurm);
    submit_next(slurm);
    if (slurm->attempts.count)
        loop_set_timer(slurm->loop, &slurm->timer, MIN(slurm->interval, RECORD_INTERVAL), tick, slurm);
}

static void begin(void *argument) {
    Attempt *attempt = argument;
    Slurm *slurm = attempt->slurm;
    map_put(&slurm->attempts, ID_KEY(attempt->run->id), attempt);
    if (!attempt->run->adopted)
        queue_for_submission(attempt);
    if (!slurm->timer)
        loop_set_timer(slurm->loop, &slurm->timer, SOON, tick, slurm);
    submit_next(slurm);
}

static void slurm_start(void *runner, const Run *run) {
    Attempt *attempt = NEW(Attempt);
    *attempt = (Attempt){.slurm = runner, .run = run, .phase = UNSURE, .record = EMPTY_RECORD};
    loop_post(attempt->slurm->loop, begin, attempt);
}

static void begin_stop(void *argument) {
    AUTO_FREE StopRequest *request = argument;
    Slurm *slurm = request->slurm;
    Attempt *attempt = map_get(&slurm->attempts, ID_KEY(request->id));
    if (!attempt)
        return;
    Micros now = clock_steady();
    if (request->grace >= 0 && (!attempt->kill_at || now + request->grace < attempt->kill_at))
        attempt->kill_at = now + request->grace;
    if (attempt->ending)
        return;
    attempt->ending = RECORD_STOPPED;
    attempt->give_up_at = now + launch_grace(attempt->run, slurm->config) + STOP_PATIENCE;
    loop_set_timer(slurm->loop, &slurm->timer, SOON, tick, slurm);
}

static void slurm_stop(void *runner, int64_t id, Micros grace) {
    Slurm *slurm = runner;
    loop_post(slurm->loop, begin_stop, memory_copy(&(StopRequest){slurm, id, grace}, sizeof(StopRequest)));
}

static void slurm_close(void *runner) {
    AUTO_FREE Slurm *slurm = runner;
    loop_stop(slurm->loop);
    if (slurm->submitting)
        close(slurm->sbatch_watch);
    map_each (entry, &slurm->attempts)
        forget(entry->value);
    map_free(&slurm->attempts);
    map_free(&slurm->unsubmitted);
    launch_free_texts(&slurm->environment);
    free(slurm->shim_path);
}

static void *slurm_open(const Config *config, RunnerHost host, Error *error) {
    double seconds = MIN(json_number_value(doc_get(config->document, "slurm.pollSeconds")), 3600);
    Slurm *slurm = NEW(Slurm);
    *slurm = (Slurm){.config = config,
                     .host = host,
                     .shim_path = process_sibling(SHIM_NAME),
                     .environment = queue_environment(),
                     .interval = MAX((Micros)(MAX(seconds, 0) * SECOND), SHORTEST_INTERVAL),
                     .loop = loop_start("slurm-runner", NULL, NULL, error)};
    if (slurm->loop)
        return slurm;
    slurm_close(slurm);
    return NULL;
}

const RunnerType SLURM_RUNNER = {.name = "slurm",
                                 .shares_files = true,
                                 .needs_plan = true,
                                 .check = submission_check,
                                 .check_annotations = submission_check_annotations,
                                 .open = slurm_open,
                                 .start = slurm_start,
                                 .stop = slurm_stop,
                                 .close = slurm_close};
