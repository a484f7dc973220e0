#include "server/runners/shim/shim.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "server/runners/protocol.h"

// When a machine goes down or Slurm ends a job, both the trial and we get TERM, and the trial may exit before ours
// arrives. An exit this shortly before our TERM is therefore taken for an interruption.
static const Micros SAME_CAUSE = 250 * MILLISECOND;

static bool shim_leads(const Shim *shim) {
    return shim->link.member < 0;
}

void shim_publish(Shim *shim, Event event) {
    event.text = text_copy(event.text ? event.text : "");
    if (shim_leads(shim) || shim->link.input < 0) {
        array_push(&shim->events, event);
    } else {
        link_send(&shim->link, &event);
        free(event.text);
    }
}

static void end_within(Shim *shim, RecordOutcome outcome, Micros grace, const char *reason) {
    int milliseconds = (int)MIN(MIN(grace, shim->job.grace) / MILLISECOND, INT_MAX);
    shim_publish(shim, (Event){EVENT_END, .first = outcome, .second = milliseconds, .text = (char *)reason});
}

void shim_end(Shim *shim, RecordOutcome outcome, const char *reason) {
    end_within(shim, outcome, NEVER, reason);
}

static void handle(Shim *shim, const Event *event) {
    if (event->kind == EVENT_BOUND) {
        Replica *replica = &shim->job.replicas.items[event->replica];
        replica->address = text_copy(event->text);
        replica->port = event->first;
        replica->metrics_port = event->second;
    } else if (event->kind == EVENT_END) {
        if (event->first == RECORD_INTERRUPTED && shim->record.outcome <= RECORD_FAILED &&
            clock_steady() < shim->decided_at + SAME_CAUSE)
            shim->record = EMPTY_RECORD;
        tree_end(&shim->tree, event->second * MILLISECOND, event->first == RECORD_SUCCEEDED);
    }
    if (shim_leads(shim))
        leader_handle(shim, event);
    host_handle(shim, event);
}

static void handle_events(Shim *shim) {
    link_take(&shim->link, &shim->events);
    for (size_t i = 0; i < shim->events.count; i++) {
        Event event = shim->events.items[i];
        if (shim_leads(shim) && shim->link.output >= 0)
            link_send(&shim->link, &event);
        handle(shim, &event);
        free(event.text);
    }
    shim->events.count = 0;
}

// A result cannot be trusted if a part of a log with metrics is missing.
static void complete_log(Shim *shim, const Process *process) {
    int failure = output_flush(&shim->outputs, process->log);
    if (!failure || shim->tree.ending || !job_log_has_metrics(&shim->job, process->log))
        return;
    AUTO_FREE char *reason = text_format("its log could not be written: %s", strerror(failure));
    shim_end(shim, RECORD_INTERRUPTED, failure == ENOSPC ? DISK_WAS_FULL : reason);
}

static void reap(Shim *shim) {
    Child child;
    for (int status; tree_reap(&shim->tree, &child, &status); handle_events(shim)) {
        if (child.process)
            complete_log(shim, child.process);
        if (child.role == CHILD_IMAGES || child.role == CHILD_STEP || child.role == CHILD_SPREAD)
            leader_reap(shim, &child, status);
        else
            host_reap(shim, &child, status);
    }
}

static void take_signals(Shim *shim, int signals) {
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info; handle_events(shim)) {
        if (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT) {
            shim_end(shim, RECORD_INTERRUPTED, "its " SHIM_NAME " was told to end, as when a machine shuts down");
        } else if (info.ssi_signo == SIGNAL_STOP || info.ssi_signo == SIGNAL_STOP_NOW) {
            reap(shim); // an attempt that has ended by itself keeps its result
            Micros grace = info.ssi_code == SI_QUEUE ? info.ssi_int * MILLISECOND : NEVER;
            end_within(shim, RECORD_STOPPED, info.ssi_signo == SIGNAL_STOP_NOW ? 0 : grace, NULL);
        }
    }
}

static Micros until_deadline(Shim *shim) {
    if (!shim->job.deadline || shim->tree.ending || !shim_leads(shim))
        return NEVER;
    return MIN(shim->job.deadline - clock_now(), 60 * SECOND); // the machine may sleep, or its clock be set
}

static void await(Shim *shim, int signals, Micros timeout) {
    Link *link = &shim->link;
    Waits all = {0};
    array_push(&all, {signals, POLLIN});
    array_push(&all, {shim->listener, POLLIN});
    array_push(&all, {link->input, POLLIN});
    array_push(&all, {link->unsent.length ? link->output : -1, POLLOUT});
    size_t first_output = all.count;
    Micros output_timeout = output_add_waits(&shim->outputs, &all);
    AUTO_FREE struct pollfd *waits = all.items;
    poll(waits, all.count, (int)MIN(MAX(MIN(timeout, output_timeout), 0) / MILLISECOND + 1, INT_MAX));
    output_copy_ready(&shim->outputs, waits + first_output);
    if (waits[1].revents)
        host_take_agent_call(shim);
    if (waits[2].revents)
        link_read(link);
    if (waits[2].revents && link->input < 0 && !shim_leads(shim))
        shim_end(shim, RECORD_INTERRUPTED, NULL);
    if (waits[3].revents)
        link_flush(link);
}

void shim_run(Shim *shim, int signals) {
    for (;;) {
        take_signals(shim, signals);
        reap(shim);
        if (until_deadline(shim) <= 0)
            shim_end(shim, RECORD_DEADLINE, NULL);
        handle_events(shim); // may set the deadline
        Micros due = tree_send_due_signals(&shim->tree), now = clock_steady();
        if (!due && shim->record.exit_code == 128 + SIGTERM && now < shim->decided_at + SAME_CAUSE)
            due = shim->decided_at + SAME_CAUSE;
        if (!due)
            break;
        await(shim, signals, MIN(until_deadline(shim), due - now));
    }
    output_flush(&shim->outputs, NULL);
}
