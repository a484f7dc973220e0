#include "server/cli/worker/supervisor.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "server/cli/worker/files.h"
#include "server/runners/ending.h"

static const Micros RETRY_PAUSE = 250 * MILLISECOND, DELETION_GRACE = 2 * SECOND;
// Each request costs the service, so a running trial's measurements and logs are sent this often at most.
static const Micros BATCH_PAUSE = 200 * MILLISECOND, LOG_PAUSE = 2 * SECOND;

void supervisor_wake(Supervisor *supervisor) {
    eventfd_write(supervisor->wakeup, 1);
}

static void pause_until(Supervisor *supervisor, Micros time) {
    Micros left = MIN(MAX(time - clock_steady(), 0), SECOND);
    poll(&(struct pollfd){supervisor->wakeup, POLLIN}, 1, (int)((left + MILLISECOND - 1) / MILLISECOND));
    eventfd_read(supervisor->wakeup, &(eventfd_t){0});
}

static void set_stage(Supervisor *supervisor, Stage stage) {
    supervisor->stage = stage;
    eventfd_write(supervisor->workshop->wakeup, 1);
}

static bool is_closing(const Supervisor *supervisor) {
    return supervisor->link.uplink->closing;
}

void supervisor_take_report(Supervisor *supervisor, const RunReport *report) {
    if (report->state == RUN_WAITING || report->state == RUN_RUNNING) {
        free(atomic_exchange(&supervisor->delay, text_copy(report->message ?: "")));
    } else {
        supervisor->end_time = report->end_time ?: clock_now();
        supervisor->end = ending_to_json(report);
    }
    supervisor_wake(supervisor);
}

void supervisor_take_batch(Supervisor *supervisor, MetricBatch *batch) {
    supervisor->batch = batch; // the next one comes only after this one is acknowledged
    supervisor_wake(supervisor);
}

static bool is_to_stop(const Supervisor *supervisor, const Reporter *reporter) {
    return reporter->standing >= STANDING_TO_STOP || supervisor->workshop->giving_back;
}

static void end_unstarted(Supervisor *supervisor, RunState state, const char *message) {
    supervisor_take_report(supervisor, &(RunReport){.state = state, .message = message});
}

// False if the attempt is not to run, and has its end, or if the worker is closing.
static bool prepare(Supervisor *supervisor, Reporter *reporter) {
    Assignment *assignment = supervisor->assignment;
    const Run *run = &assignment->run;
    Error error = assignment->obstacle;
    bool ok = !error.code && assignment_save(assignment, &error);
    while (ok && supervisor->stage == STAGE_WAITING && !is_to_stop(supervisor, reporter) && !is_closing(supervisor)) {
        reporter->waiting_for = supervisor->waiting_for;
        reporter_beat(reporter);
        pause_until(supervisor, reporter->beat_due);
    }
    reporter->waiting_for = NULL;
    const char *parent = doc_text(assignment->document, "parent.trial");
    bool placed = ok && supervisor->stage == STAGE_PLACED;
    if (placed)
        ok = (run->attempt == 1 || files_download(reporter, run->trial, run->trial_folder, &error)) &&
             (!assignment->fetches_parent || files_download(reporter, parent, assignment->parent_folder, &error));
    if (is_closing(supervisor))
        return false;
    if (ok && is_to_stop(supervisor, reporter))
        end_unstarted(supervisor, RUN_STOPPED, NULL);
    else if (ok && parent && !assignment->parent_folder && run->checkpoint_folder)
        end_unstarted(supervisor, RUN_REFUSED,
                      "it goes on from its parent's checkpoint, but another worker could not upload all of that; see "
                      "the parent's attempts, and limits.uploadBytes");
    else if (!ok || !assignment_start(assignment, supervisor->grant, &error))
        end_unstarted(supervisor, RUN_BLOCKED, error.message);
    return !supervisor->end;
}

// What the collector had to say at the end.
typedef struct {
    char *problem, *hint;
} Remarks;

// Has the reporter take the batch that has come, if it can. True if that was the last one.
static bool take_batch(Supervisor *supervisor, Reporter *reporter, Remarks *remarks, bool *unacknowledged) {
    MetricBatch *batch = supervisor->batch;
    if (!batch || reporter_has_unsent(reporter) || !reporter_take(reporter, batch))
        return false;
    supervisor->batch = NULL;
    bool last = batch->last;
    *unacknowledged = !last;
    if (last)
        *remarks = (Remarks){TAKE(batch->problem), TAKE(batch->hint)};
    metric_batch_free(batch);
    return last;
}

static void pass_on_stop(Supervisor *supervisor, const Reporter *reporter, Standing *obeyed) {
    Standing standing =
        MAX(reporter->standing, supervisor->workshop->giving_back ? STANDING_TO_STOP : STANDING_RUNNING);
    if (standing > *obeyed)
        supervisor->assignment->place->runner->stop(supervisor->workshop->runner, supervisor->assignment->run.id,
                                                    standing == STANDING_DELETED ? DELETION_GRACE : -1);
    *obeyed = standing;
}

// By clock_steady. Workers whose clocks agree report at the same moments, and so share the service's commits.
static Micros next_tick(void) {
    return clock_steady() + BATCH_PAUSE - clock_now() % BATCH_PAUSE;
}

// False if it is behind.
static bool send_logs_if_due(Reporter *reporter, bool ended, Micros *due) {
    int64_t pieces = reporter->pieces_sent;
    bool sent = (!ended && clock_steady() < *due) || reporter_send_logs(reporter);
    if (sent && reporter->pieces_sent > pieces)
        *due = clock_steady() + LOG_PAUSE;
    return sent;
}

// Returns once the job has ended and the service has all its logs and measurements, or the worker is closing.
static void supervise(Supervisor *supervisor, Reporter *reporter, Remarks *remarks) {
    const Assignment *assignment = supervisor->assignment;
    const Run *run = &assignment->run;
    Collection *collection = supervisor->workshop->collection;
    collection_follow(collection,
                      &(CollectionRequest){run->id, run->collector, run->metric_names, run->attempt_folder,
                                           run->primary_log, assignment->launch.metrics_path, reporter_cursor(reporter),
                                           .step_metric = assignment->spec->step_metric,
                                           .numeric_objective = !assignment->spec->problem.layer_count});
    assignment->place->runner->start(supervisor->workshop->runner, run);
    AUTO_FREE char *delay = NULL;
    Standing obeyed = STANDING_RUNNING;
    bool drained = false, unacknowledged = false;
    for (Micros next_batch = 0, next_logs = 0; !is_closing(supervisor);) {
        if (supervisor->end && supervisor->stage < STAGE_ENDED) {
            set_stage(supervisor, STAGE_ENDED);
            collection_finish(collection, run->id);
        }
        char *news = atomic_exchange(&supervisor->delay, NULL);
        if (news) {
            free(delay);
            delay = news;
            reporter->waiting_for = *delay ? delay : NULL;
        }
        bool ended = supervisor->stage == STAGE_ENDED;
        if (supervisor->batch && !next_batch)
            next_batch = next_tick();
        if (next_batch && (ended || clock_steady() >= next_batch)) {
            drained |= take_batch(supervisor, reporter, remarks, &unacknowledged);
            next_batch = supervisor->batch ? next_tick() : 0;
        }
        bool logs_sent = send_logs_if_due(reporter, ended, &next_logs), answered = reporter_beat(reporter);
        pass_on_stop(supervisor, reporter, &obeyed);
        bool behind = !logs_sent || reporter_has_unsent(reporter);
        if (unacknowledged && !reporter_has_unsent(reporter)) {
            collection_acknowledge(collection, run->id);
            unacknowledged = false;
        }
        if (drained && !behind)
            break;
        if (!answered || reporter->failing)
            usleep(RETRY_PAUSE);
        else if (!behind)
            pause_until(supervisor, next_batch                           ? next_batch
                                    : reporter->standing < STANDING_LOST ? reporter->beat_due
                                                                         : INT64_MAX);
    }
    reporter->waiting_for = NULL;
}

static void add_text(json_t *end, const char *key, const char *text) {
    json_object_set_new(end, key, doc_string(text));
}

static void complete_end(const Supervisor *supervisor, const Reporter *reporter, const Remarks *remarks,
                         const char *kept) {
    json_t *end = supervisor->end;
    add_text(end, "problem", reporter->problem ?: remarks->problem);
    add_text(end, "hint", remarks->hint);
    add_text(end, "keptFiles", kept);
    // The service did not ask for this stop, so it has to run the trial again.
    if (reporter->standing == STANDING_RUNNING && supervisor->workshop->giving_back &&
        text_equal(doc_text(end, "state"), run_state_names[RUN_STOPPED])) {
        add_text(end, "state", run_state_names[RUN_DISRUPTED]);
        add_text(end, "message", "its worker was shut down");
    }
    for (const char *const *key = (const char *const[]){"message", "logTail", "hint", "problem", NULL}; *key; key++) {
        AUTO_FREE char *text = text_copy(doc_text(end, *key));
        plan_hide_secrets(supervisor->assignment->run.plan, text);
        add_text(end, *key, text);
    }
}

// False if the worker closed before the service had heard.
static bool tell(Supervisor *supervisor, Reporter *reporter) {
    const Run *run = &supervisor->assignment->run;
    AUTO_FREE char *path = assignment_path(supervisor->assignment, "/tell");
    json_auto_t *body = json_pack("{si sO}", "attempt", run->attempt, "ended", supervisor->end);
    for (; reporter->standing < STANDING_LOST; usleep(RETRY_PAUSE)) {
        if (is_closing(supervisor))
            return false;
        json_object_set_new(supervisor->end, "secondsAgo",
                            json_real((double)MAX(clock_now() - supervisor->end_time, 0) / SECOND));
        Error error;
        json_auto_t *trial = link_post(&supervisor->link, path, body, NULL, &error);
        if (trial) {
            const char *message = doc_text(supervisor->end, "message");
            log_write(supervisor->blocked ? LOG_ERROR : LOG_INFO, run->trial,
                      "attempt %d is over, and the trial is %s%s%s", run->attempt, object_state(trial),
                      message ? ": " : "", message ?: "");
            break;
        }
        if (!reporter_note_failure(reporter, &error) && reporter->standing < STANDING_LOST) {
            log_write(LOG_ERROR, run->trial, "the service refused the attempt's end: %s", error.message);
            reporter->standing = STANDING_LOST;
        }
    }
    return true;
}

static void conclude(Supervisor *supervisor, Reporter *reporter, const Remarks *remarks) {
    const Assignment *assignment = supervisor->assignment;
    bool ran = doc_get(assignment->document, "started");
    supervisor->blocked = text_equal(doc_text(supervisor->end, "state"), run_state_names[RUN_BLOCKED]);
    AUTO_FREE char *kept = ran ? files_upload(reporter) : NULL;
    complete_end(supervisor, reporter, remarks, kept);
    if (!tell(supervisor, reporter))
        return;
    // A later attempt on this worker goes on from files that the service did not get. One that never ran must leave
    // those of an earlier attempt alone.
    bool keep = (kept || !ran) && reporter->standing != STANDING_DELETED;
    if (kept && keep)
        log_write(LOG_WARNING, assignment->run.trial, "%s", kept);
    assignment_remove(assignment, keep);
}

static void *live(void *argument) {
    Supervisor *supervisor = argument;
    const Assignment *assignment = supervisor->assignment;
    __attribute__((cleanup(reporter_free))) Reporter reporter;
    reporter_init(&reporter, assignment, &supervisor->link);
    Remarks remarks = {0};
    if (assignment->run.adopted && assignment->obstacle.code)
        end_unstarted(supervisor, RUN_BLOCKED, assignment->obstacle.message);
    else if (assignment->run.adopted || prepare(supervisor, &reporter))
        supervise(supervisor, &reporter, &remarks);
    if (!is_closing(supervisor))
        conclude(supervisor, &reporter, &remarks);
    free(remarks.problem);
    free(remarks.hint);
    set_stage(supervisor, STAGE_DONE);
    return NULL;
}

void supervisor_start(Supervisor *supervisor, Workshop *workshop, Assignment *assignment, Link link) {
    supervisor->workshop = workshop;
    supervisor->assignment = assignment;
    supervisor->link = link;
    supervisor->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (supervisor->wakeup < 0 || pthread_create(&supervisor->thread, NULL, live, supervisor) != 0) {
        log_write(LOG_ERROR, NULL, "the system has no thread or descriptor for another trial; lower --slots");
        _exit(EXIT_FAILED); // as after a crash, the next worker goes on with the trials
    }
}

void supervisor_clear(Supervisor *supervisor) {
    if (supervisor->batch)
        metric_batch_free(supervisor->batch);
    json_decref(supervisor->end);
    json_decref(supervisor->grant);
    free(supervisor->delay);
    close(supervisor->wakeup);
    assignment_free(supervisor->assignment);
}
