#include "server/runners/launch.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "server/runners/lines.h"
#include "server/runners/log_tail.h"
#include "server/runners/point_text.h"
#include "server/runners/protocol.h"
#include "trialgen/kind.h"

static const int64_t LONGEST_DEADLINE_SECONDS = (int64_t)1 << 40; // so that microseconds do not overflow

void launch_free_texts(Texts *texts) {
    array_each (text, texts)
        free(*text);
    array_free(texts);
}

int64_t launch_mark(const Run *run) {
    uint64_t hash = hash_bytes(run->trial_uid, strlen(run->trial_uid)) ^
                    hash_bytes(run->attempt_folder, strlen(run->attempt_folder));
    return (int64_t)(hash >> 2);
}

Micros launch_grace(const Run *run, const Config *config) {
    return (run->plan->grace_seconds >= 0 ? run->plan->grace_seconds : config->stop_grace_seconds) * SECOND;
}

Micros launch_deadline(const Run *run) {
    int64_t seconds = MIN(run->plan->deadline_seconds, LONGEST_DEADLINE_SECONDS);
    return seconds < 0 ? 0 : run->first_start + seconds * SECOND;
}

const char **launch_environment(void) {
    ARRAY(const char *) kept = {0};
    for (char **entry = environ; *entry; entry++)
        if (!text_starts_with(*entry, "TRIMPOT_TOKEN="))
            array_push(&kept, *entry);
    array_push(&kept, NULL);
    return kept.items;
}

static const char *annotation(const Run *run, const char *name) {
    return json_string_value(json_object_get(run->annotations, name));
}

static char *late(LateValue value, size_t replica) {
    return text_format(LATE_OPENING "%c%zu" LATE_CLOSING, value, replica);
}

static char *step_folder(const Run *run, const PlanStep *step) {
    return text_format("%s/%s/%s", run->cache_folder, step->per_experiment ? run->experiment_uid : "shared", step->key);
}

static Plan *bind_plan(const Run *run, const char *files_folder) {
    AUTO_TEXTS Texts addresses = {0};
    AUTO_TEXTS Texts ports = {0};
    AUTO_TEXTS Texts step_folders = {0};
    for (size_t i = 0; i < run->plan->replicas.count; i++) {
        array_push(&addresses, late(LATE_ADDRESS, i));
        array_push(&ports, late(LATE_PORT, i));
    }
    array_each (step, &run->plan->steps)
        array_push(&step_folders, step_folder(run, step));
    AUTO_FREE char *metrics_port = late(LATE_METRICS_PORT, run->plan->primary_replica);
    AUTO_FREE char *agent = late(LATE_AGENT, 0);
    return plan_bind(run->plan, &(PlanBindings){.addresses = (const char *const *)addresses.items,
                                                .ports = (const char *const *)ports.items,
                                                .metrics_port = metrics_port,
                                                .files_folder = files_folder,
                                                .step_folders = (const char *const *)step_folders.items,
                                                .agent = agent,
                                                .environment = run->environment});
}

static void add_flag(Buffer *out, const char *key, bool set) {
    lines_add(out, key, set ? "" : NULL);
}

static void add_variable(Buffer *out, const char *key, const char *name, const char *value) {
    AUTO_FREE char *entry = value ? text_format("%s=%s", name, value) : NULL;
    lines_add(out, key, entry);
}

// Whether another point might have another program or folder, in which case a failure to start is this point's fault.
static bool start_depends_on_point(const Run *run, const PlanProcess *process) {
    bool depends = point_text_varies(run, process->working_folder) ||
                   (process->argv.count && point_text_varies(run, process->argv.items[0]));
    array_each (variable, &process->environment)
        depends |= text_equal(variable->name, "PATH") && point_text_varies(run, variable->value);
    return depends;
}

// Follows the line that opens the process. `replica` is NULL for a step.
static void add_process(Buffer *out, const Run *run, const PlanReplica *replica, const PlanProcess *process) {
    lines_add(out, "log", replica ? process->log : run->primary_log);
    array_each (word, &process->argv)
        lines_add(out, "word", *word);
    array_each (variable, &process->environment)
        add_variable(out, "variable", variable->name, variable->value);
    if (replica)
        add_variable(out, "variable", "CUDA_VISIBLE_DEVICES",
                     json_string_value(json_object_get(run->devices, replica->name)));
    const char *base = annotation(run, "trimpot/directory"), *own = process->working_folder;
    AUTO_FREE char *folder = base && own && *own != '/' ? text_format("%s/%s", base, own) : text_copy(own ? own : base);
    lines_add(out, "folder", folder);
    add_flag(out, "from-point", start_depends_on_point(run, process));
    add_flag(out, "sidecar", process->sidecar);
    add_flag(out, "target", process->agent_target);
    lines_add_number(out, "linger", process->linger_seconds * SECOND);
}

static void add_replica(Buffer *out, const Run *run, const PlanReplica *replica) {
    lines_add(out, "replica", replica->name);
    lines_add(out, "host", replica->host);
    add_flag(out, "decides", replica->decides);
    add_flag(out, "may-fail", replica->may_fail);
    add_flag(out, "needs-port", replica->needs_port);
    array_each (process, &replica->init) {
        lines_add(out, "init", process->name);
        add_process(out, run, replica, process);
    }
    array_each (process, &replica->containers) {
        lines_add(out, "container", process->name);
        add_process(out, run, replica, process);
    }
}

static char *metrics_port(const Run *run) {
    if (run->plan->needs_metrics_port)
        return late(LATE_METRICS_PORT, run->plan->primary_replica);
    return doc_scalar_text(doc_get(run->collector, "source.httpGet.port"));
}

static void add_settings(Buffer *out, const Run *run, const Config *config, LaunchOptions options) {
    AUTO_FREE char *port = metrics_port(run);
    lines_add(out, "attempt", run->attempt_folder);
    lines_add_number(out, "mark", launch_mark(run));
    lines_add_number(out, "deadline", launch_deadline(run));
    lines_add_number(out, "grace", launch_grace(run, config));
    lines_add_number(out, "primary", (int64_t)run->plan->primary_replica);
    lines_add(out, "primary-log", run->primary_log);
    lines_add(out, "metrics-port", port);
    lines_add(out, "spread", options.spread);
    add_flag(out, "slurm", options.on_slurm);
    add_flag(out, "stopped", options.stopped);
    add_flag(out, "any-decides", run->plan->any_decides);
    add_flag(out, "needs-agent", run->plan->needs_agent);
    add_flag(out, "needs-metrics-port", run->plan->needs_metrics_port);
    add_variable(out, "common", "PATH", annotation(run, "trimpot/path"));
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)run->environment, name, value)
        add_variable(out, "common", name, json_string_value(value));
}

void launch_write(Buffer *out, const Run *run, const Config *config, LaunchOptions options) {
    AUTO_FREE char *files_folder = text_format("%s/generated", run->attempt_folder);
    Plan *plan = bind_plan(run, files_folder);
    add_settings(out, run, config, options);
    lines_add(out, "files-folder", files_folder);
    array_each (file, &plan->files) {
        lines_add(out, "file", file->name);
        lines_add(out, "content", file->content);
    }
    array_each (step, &plan->steps) {
        AUTO_FREE char *folder = step_folder(run, step);
        lines_add(out, "step", step->process.name);
        lines_add(out, "fills", folder);
        add_process(out, run, NULL, &step->process);
    }
    array_each (replica, &plan->replicas)
        add_replica(out, run, replica);
    add_flag(out, "end", true);
    plan_free(plan);
}

void launch_say(RunnerHost host, const Run *run, RunState state, const char *message) {
    json_auto_t *text = doc_string(message);
    host.report(host.context, &(RunReport){.id = run->id, .state = state, .message = json_string_value(text)});
}

void launch_say_running(RunnerHost host, const Run *run, Micros start, const char *message) {
    host.report(host.context, &(RunReport){run->id, RUN_RUNNING, message, .start_time = start});
}

static bool may_retry(const Run *run, const Record *record) {
    return record->outcome == RECORD_FAILED && (size_t)record->replica < run->plan->replicas.count &&
           plan_retries(run->plan, record->replica, record->exit_code, run->failures);
}

void launch_report(RunnerHost host, const Run *run, const Record *record) {
    json_auto_t *text = *record->message ? doc_string(record->message) : NULL; // it may quote a log
    RunReport report = {.id = run->id,
                        .message = json_string_value(text),
                        .has_exit_code = record->exit_code >= 0,
                        .exit_code = record->exit_code,
                        .start_time = record->start,
                        .end_time = record->end};
    json_auto_t *job = NULL, *tail = NULL;
    if (record->outcome == RECORD_STOPPED) {
        report.state = RUN_STOPPED;
    } else if (record->outcome == RECORD_INTERRUPTED) {
        report.state = RUN_DISRUPTED;
    } else if (record->outcome == RECORD_BLOCKED) {
        report.state = RUN_BLOCKED;
        report.start_time = report.end_time = 0;
    } else {
        AUTO_FREE char *last_lines = log_tail_for_report(run->attempt_folder, run->primary_log);
        tail = doc_string(last_lines);
        report.log_tail = json_string_value(tail);
        bool succeeded = record->outcome == RECORD_SUCCEEDED;
        JobPhase failure = record->outcome == RECORD_DEADLINE ? JOB_DEADLINE_EXCEEDED : JOB_FAILED;
        report.state = may_retry(run, record) ? RUN_RETRY : RUN_ENDED;
        report.job = job = kind_with_status(run->job, &(JobOutcome){.phase = succeeded ? JOB_SUCCEEDED : failure,
                                                                    .message = report.message,
                                                                    .start = run->first_start,
                                                                    .end = record->end ? record->end : clock_now(),
                                                                    .failures = run->failures + !succeeded});
    }
    host.report(host.context, &report);
}
