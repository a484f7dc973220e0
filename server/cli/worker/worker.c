#include "server/cli/worker/worker.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "base/log.h"
#include "base/map.h"
#include "base/number.h"
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/signals.h"
#include "server/cli/worker/supervisor.h"
#include "server/runners/gpus.h"

static const Micros ASK_PAUSE = 500 * MILLISECOND, ASK_TIMEOUT = 10 * SECOND;
static const Micros SHORTEST_TIMEOUT = 2 * SECOND, LONGEST_TIMEOUT = 20 * SECOND;
static const Micros FIRST_BLOCKED_PAUSE = 2 * SECOND, LONGEST_BLOCKED_PAUSE = 120 * SECOND;

// An experiment that the worker serves.
typedef struct {
    const char *name;
    bool answered, over;
    char key[UUID_STR_LEN]; // of the ask that has not been answered, or empty
    Micros next_ask, blocked_pause;
    Assignment *sample; // like its last trial, to tell whether the next would have to wait
} Source;

typedef struct {
    Supervisor supervisor;
    bool holds; // its grant
} WorkerSlot;

typedef struct {
    const WorkerOptions *options;
    Uplink uplink;
    Link link;
    Workshop workshop;
    ARRAY(Source) sources;
    size_t turn; // the source to ask next
    Gpus gpus;
    ARRAY(Link) idle_links; // so that a trial costs no handshake
    int64_t last_id;
    bool draining; // it asks no more
    ExitStatus status;
    pthread_mutex_t lock; // for changing `slots`, and for reading it on other threads
    Map slots;            // by the id of the Run
} Worker;

static void on_report(void *context, const RunReport *report) {
    Worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    WorkerSlot *slot = map_get(&worker->slots, ID_KEY(report->id));
    supervisor_take_report(&slot->supervisor, report);
    pthread_mutex_unlock(&worker->lock);
}

static void on_batch(void *context, MetricBatch *batch) {
    Worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    WorkerSlot *slot = map_get(&worker->slots, ID_KEY(batch->id));
    supervisor_take_batch(&slot->supervisor, batch);
    pthread_mutex_unlock(&worker->lock);
}

static bool wants_gpus(Worker *worker, const Assignment *assignment) {
    bool wants = assignment->run.plan && gpus_wanted(assignment->run.plan) > 0;
    if (wants && !worker->gpus.ids)
        worker->gpus.ids = gpus_find(worker->options->gpus);
    return wants;
}

// What the assignment would have to wait for, or NULL, with its GPUs in *grant.
static const char *find_room(Worker *worker, const Assignment *assignment, json_t **grant) {
    map_each (entry, &worker->slots) {
        const WorkerSlot *slot = entry->value;
        const Assignment *other = slot->supervisor.assignment;
        if (other->run.attempt < assignment->run.attempt && text_equal(other->run.trial, assignment->run.trial))
            return "Waiting for its earlier attempt on the same worker to stop";
        if (slot->holds && other->launch.exclusive && text_equal(other->launch.exclusive, assignment->launch.exclusive))
            return "Waiting on its worker for a path or port that only one trial at a time can use";
    }
    bool fits = !wants_gpus(worker, assignment) || (*grant = gpus_fit(&worker->gpus, assignment->run.plan, false));
    return fits ? NULL : "Waiting for a free GPU on its worker";
}

static void hold(Worker *worker, WorkerSlot *slot, bool holds) {
    if (slot->holds != holds)
        gpus_hold(&worker->gpus, slot->supervisor.grant, holds ? 1 : -1);
    slot->holds = holds;
}

static void place(Worker *worker, WorkerSlot *slot) {
    Supervisor *supervisor = &slot->supervisor;
    if (supervisor->assignment->obstacle.code)
        return;
    const char *waiting_for = find_room(worker, supervisor->assignment, &supervisor->grant);
    supervisor->waiting_for = waiting_for;
    if (waiting_for)
        return;
    hold(worker, slot, true);
    atomic_compare_exchange_strong(&supervisor->stage, &(Stage){STAGE_WAITING}, STAGE_PLACED);
    supervisor_wake(supervisor);
}

static void check_gpus(Worker *worker, Assignment *assignment) {
    if (assignment->run.adopted || !wants_gpus(worker, assignment))
        return;
    json_auto_t *possible = gpus_fit(&worker->gpus, assignment->run.plan, true);
    if (!possible)
        error_fill(&assignment->obstacle, ERROR_INVALID, "",
                   "the trial asks for %s nvidia.com/gpu, but the worker has %zu; GPUs come from --gpus, else from "
                   "CUDA_VISIBLE_DEVICES or nvidia-smi",
                   number_text(gpus_wanted(assignment->run.plan)).text, json_array_size(worker->gpus.ids));
}

static void take_on(Worker *worker, const json_t *document) {
    Assignment *assignment = assignment_new(&worker->options->place, json_deep_copy(document), ++worker->last_id);
    check_gpus(worker, assignment);
    log_write(LOG_INFO, assignment->run.trial, "%s attempt %d", assignment->run.adopted ? "going on with" : "starting",
              assignment->run.attempt);
    WorkerSlot *slot = NEW(WorkerSlot);
    if (assignment->run.adopted) {
        slot->supervisor.grant = json_deep_copy(doc_get(document, "started.gpus"));
        slot->supervisor.stage = STAGE_PLACED;
        hold(worker, slot, true);
    }
    Link link =
        worker->idle_links.count ? worker->idle_links.items[--worker->idle_links.count] : link_open(&worker->uplink, 0);
    // Several requests can fail within one lease.
    link.timeout = MIN(MAX(doc_integer(document, "leaseSeconds", 0) * SECOND / 4, SHORTEST_TIMEOUT), LONGEST_TIMEOUT);
    pthread_mutex_lock(&worker->lock);
    map_put(&worker->slots, ID_KEY(assignment->run.id), slot);
    supervisor_start(&slot->supervisor, &worker->workshop, assignment, link);
    pthread_mutex_unlock(&worker->lock);
}

static void release(Worker *worker, WorkerSlot *slot) {
    pthread_mutex_lock(&worker->lock);
    map_remove(&worker->slots, ID_KEY(slot->supervisor.assignment->run.id));
    pthread_mutex_unlock(&worker->lock);
    array_push(&worker->idle_links, slot->supervisor.link);
    supervisor_clear(&slot->supervisor);
    free(slot);
}

// What kept one trial from starting here is likely to keep the next, which other workers may well be able to run.
static void pace(Source *source, const Supervisor *ended) {
    source->blocked_pause =
        ended->blocked ? MIN(MAX(source->blocked_pause * 2, FIRST_BLOCKED_PAUSE), LONGEST_BLOCKED_PAUSE) : 0;
    source->next_ask = clock_steady() + source->blocked_pause;
}

// Returns whether any attempt is still waiting.
static bool tend_slots(Worker *worker) {
    map_each (entry, &worker->slots) {
        WorkerSlot *slot = entry->value;
        Stage stage = slot->supervisor.stage;
        if (stage >= STAGE_ENDED)
            hold(worker, slot, false);
        if (stage != STAGE_DONE)
            continue;
        pthread_join(slot->supervisor.thread, NULL);
        array_each (source, &worker->sources)
            if (text_equal(source->name, slot->supervisor.assignment->run.experiment))
                pace(source, &slot->supervisor);
        release(worker, slot);
    }
    bool waiting = false;
    map_each (entry, &worker->slots) {
        WorkerSlot *slot = entry->value;
        if (slot->supervisor.stage == STAGE_WAITING && !slot->holds)
            place(worker, slot);
        waiting |= slot->supervisor.stage == STAGE_WAITING;
    }
    return waiting;
}

static void give_up_on(Worker *worker, Source *source, const Error *error) {
    source->over = true;
    if (error->code == ERROR_NOT_FOUND && source->answered)
        log_write(LOG_INFO, source->name, "the experiment was deleted");
    else
        worker->status = exit_status_worse(worker->status, print_failure(error));
}

// An ask that got no answer is sent again with its key, so that the trial that it may have been given is not lost.
static void ask(Worker *worker, Source *source) {
    const WorkerOptions *options = worker->options;
    if (!*source->key) {
        uuid_t random;
        uuid_generate_random(random);
        uuid_unparse(random, source->key);
    }
    AUTO_FREE char *path = address_path((Address){&kind_experiment, options->namespace, source->name}, "/ask");
    json_auto_t *body = json_pack("{ss sb}", "worker", options->place.name, "launch", true);
    Error error;
    json_auto_t *reply = link_post(&worker->link, path, body, source->key, &error);
    source->next_ask = clock_steady() + ASK_PAUSE;
    if (!reply) {
        // At first, an answer that is not Trimpot's, or a certificate that is not trusted, is a mistake to be mended.
        if (!link_may_recover(&error) || (error.code == ERROR_SYSTEM && !source->answered))
            give_up_on(worker, source, &error);
        return;
    }
    *source->key = '\0';
    source->answered = true;
    if ((source->over = json_is_true(doc_get(reply, "done"))))
        log_write(LOG_INFO, source->name, "the experiment has ended");
    const json_t *document = json_array_get(doc_get(reply, "launches"), 0);
    if (!document)
        return;
    source->next_ask = 0;
    assignment_free(source->sample);
    source->sample = assignment_new(&options->place, json_deep_copy(document), 0);
    take_on(worker, document);
}

// A trial that would only wait here is better left to another worker.
static bool would_wait(Worker *worker, const Source *source) {
    json_auto_t *grant = NULL;
    if (!source->sample || !worker->slots.count)
        return false;
    source->sample->run.attempt = 0;
    return find_room(worker, source->sample, &grant);
}

// Asks the next source that is due, if any, and returns when to come back.
static Micros ask_in_turn(Worker *worker) {
    Micros soonest = INT64_MAX;
    for (size_t i = 0; i < worker->sources.count; i++) {
        Source *source = &worker->sources.items[worker->turn++ % worker->sources.count];
        if (source->over || (!*source->key && would_wait(worker, source)))
            continue;
        if (source->next_ask <= clock_steady()) {
            ask(worker, source);
            return 0;
        }
        soonest = MIN(soonest, source->next_ask);
    }
    return soonest;
}

static void take_signal(Worker *worker, int number) {
    if (number == SIGINT && !worker->draining) {
        log_write(LOG_INFO, NULL, "taking no more trials; Ctrl-C again stops the running ones and gives them back");
        worker->draining = true;
    } else if (number == SIGINT && !worker->workshop.giving_back) {
        log_write(LOG_INFO, NULL, "stopping the trials, which will run again elsewhere");
        worker->workshop.giving_back = true;
    } else {
        log_write(LOG_INFO, NULL, "leaving; trials keep running, and a worker that is started here goes on with them");
        worker->uplink.closing = true;
    }
    map_each (entry, &worker->slots)
        supervisor_wake(&((WorkerSlot *)entry->value)->supervisor);
}

static bool has_work(const Worker *worker) {
    bool asks = false;
    array_each (source, &worker->sources)
        asks |= !source->over && !worker->draining;
    return !worker->uplink.closing && (asks || worker->slots.count);
}

static void work(Worker *worker) {
    json_auto_t *saved = assignments_saved(&worker->options->place);
    for (size_t i = 0; i < json_array_size(saved); i++)
        take_on(worker, json_array_get(saved, i));
    for (bool waiting = tend_slots(worker); has_work(worker); waiting = tend_slots(worker)) {
        bool has_room = !waiting && !worker->draining && worker->slots.count < worker->options->slots;
        Micros left = MAX((has_room ? ask_in_turn(worker) : INT64_MAX) - clock_steady(), 0);
        struct pollfd waits[] = {{worker->options->signals, POLLIN}, {worker->workshop.wakeup, POLLIN}};
        poll(waits, COUNT_OF(waits), (int)(MIN(left, LONGEST_BLOCKED_PAUSE) / MILLISECOND + (left > 0)));
        eventfd_read(worker->workshop.wakeup, &(eventfd_t){0});
        for (int number; (number = signals_take());)
            take_signal(worker, number);
    }
}

static void close_down(Worker *worker) {
    map_each (entry, &worker->slots)
        pthread_join(((WorkerSlot *)entry->value)->supervisor.thread, NULL);
    if (worker->workshop.runner)
        worker->options->place.runner->close(worker->workshop.runner);
    collection_stop(worker->workshop.collection);
    map_each (entry, &worker->slots)
        release(worker, entry->value);
    map_free(&worker->slots);
    array_each (link, &worker->idle_links)
        link_close(link);
    array_free(&worker->idle_links);
    array_each (source, &worker->sources)
        assignment_free(source->sample);
    array_free(&worker->sources);
    link_close(&worker->link);
    gpus_free(&worker->gpus);
    close(worker->workshop.wakeup);
}

ExitStatus worker_run(const WorkerOptions *options) {
    const Workplace *place = &options->place;
    Worker worker = {options, {options->client}, .lock = PTHREAD_MUTEX_INITIALIZER};
    worker.link = link_open(&worker.uplink, ASK_TIMEOUT);
    for (const char *const *name = options->experiments; *name; name++)
        array_push(&worker.sources, {*name});
    Workshop *workshop = &worker.workshop;
    Error error;
    if (((workshop->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 ||
         error_errno(&error, "cannot make an eventfd")) &&
        (workshop->collection = collection_start(place->config, on_batch, &worker, &error)) &&
        (workshop->runner = place->runner->open(place->config, (RunnerHost){on_report, &worker}, &error)))
        work(&worker);
    else
        worker.status = print_failure(&error);
    close_down(&worker);
    return worker.status;
}
