#include "server/runners/launch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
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
    return (run->plan && run->plan->grace_seconds >= 0 ? run->plan->grace_seconds : config->stop_grace_seconds) *
           SECOND;
}

Micros launch_deadline(const Run *run) {
    int64_t seconds = run->plan ? MIN(run->plan->deadline_seconds, LONGEST_DEADLINE_SECONDS) : -1;
    return seconds < 0 ? 0 : run->first_start + seconds * SECOND;
}

Micros launch_running_limit(const Run *run) {
    return MIN(MAX(run->plan->running_seconds, 0), LONGEST_DEADLINE_SECONDS) * SECOND;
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

// Whether another point might have another program, folder or image, in which case a failure to start is this point's
// fault.
static bool start_depends_on_point(const Run *run, const PlanProcess *process) {
    bool depends =
        point_text_varies(run, process->working_folder) ||
        (run->plan->in_containers && point_text_varies(run, process->image)) ||
        (process->argv.count && !process->uses_entry_point && point_text_varies(run, process->argv.items[0]));
    array_each (variable, &process->environment)
        depends |= text_equal(variable->name, "PATH") && point_text_varies(run, variable->value);
    return depends;
}

static void add_mount(Buffer *out, const PlanMount *mount) {
    lines_add(out, "mount", mount->source);
    lines_add(out, "mount-target", mount->target);
    lines_add_number(out, "mount-kind", mount->kind);
    add_flag(out, "read-only", mount->read_only);
}

// Our folders have the same paths in a container as outside.
static void add_own_mount(Buffer *out, const char *folder, bool read_only) {
    if (folder)
        add_mount(out, &(PlanMount){(char *)folder, (char *)folder, MOUNT_OWN_FOLDER, read_only});
}

static char *files_folder_of(const Run *run) {
    return text_format("%s/generated", run->attempt_folder);
}

static void add_container(Buffer *out, const Run *run, const PlanProcess *process) {
    lines_add(out, "pull-policy", process->pull_policy);
    add_flag(out, "uses-entry-point", process->uses_entry_point);
    lines_add_number(out, "millicores", (int64_t)ceil(process->limits.cpu * 1000));
    lines_add_number(out, "memory", process->limits.memory);
    AUTO_FREE char *files_folder = files_folder_of(run);
    add_own_mount(out, run->trial_folder, false);
    add_own_mount(out, doc_text(run->environment, "TRIMPOT_PARENT_DIR"), true);
    add_own_mount(out, run->plan->files.count ? files_folder : NULL, false);
    array_each (step, &run->plan->steps) {
        AUTO_FREE char *folder = step_folder(run, step);
        add_own_mount(out, folder, false);
    }
    array_each (mount, &process->mounts)
        add_mount(out, mount);
}

// Follows the line that opens the process. `replica` is NULL for a step.
static void add_process(Buffer *out, const Run *run, const PlanReplica *replica, const PlanProcess *process) {
    lines_add(out, "log", replica ? process->log : run->primary_log);
    array_each (word, &process->argv)
        lines_add(out, "word", *word);
    array_each (variable, &process->environment)
        add_variable(out, "variable", variable->name, variable->value);
    const char *gpus = replica ? json_string_value(json_object_get(run->devices, replica->name)) : NULL;
    bool in_container = run->plan->in_containers && process->image;
    lines_add(out, "image", process->image);
    if (in_container) {
        add_container(out, run, process);
        lines_add(out, "gpus", gpus);
    } else {
        add_variable(out, "variable", "CUDA_VISIBLE_DEVICES", gpus);
    }
    const char *base = in_container ? NULL : annotation(run, "trimpot/directory"), *own = process->working_folder;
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

static void add_texts(Buffer *out, const char *key, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++)
        lines_add(out, key, json_string_value(json_array_get(list, i)));
}

static void add_engine(Buffer *out, const Run *run, const json_t *settings) {
    AUTO_FREE char *folder = text_format("%s/containers", run->attempt_folder);
    AUTO_FREE char *shared = text_format("%s/shared", run->cache_folder);
    AUTO_FREE char *own = text_format("%s/%s", run->cache_folder, run->experiment_uid);
    add_flag(out, "in-containers", true);
    lines_add(out, "engine", doc_text(settings, "program"));
    add_texts(out, "engine-option", doc_get(settings, "globalOptions"));
    add_texts(out, "run-option", doc_get(settings, "runOptions"));
    lines_add(out, "containers-folder", folder);
    lines_add(out, "shared-cache", shared);
    lines_add(out, "experiment-cache", own);
}

static void add_settings(Buffer *out, const Run *run, const Config *config, LaunchOptions options) {
    AUTO_FREE char *port = metrics_port(run);
    lines_add(out, "attempt", run->attempt_folder);
    lines_add_number(out, "mark", launch_mark(run));
    lines_add_number(out, "deadline", launch_deadline(run));
    lines_add_number(out, "running-limit", launch_running_limit(run));
    lines_add_number(out, "grace", launch_grace(run, config));
    lines_add_number(out, "primary", (int64_t)run->plan->primary_replica);
    lines_add(out, "primary-log", run->primary_log);
    array_each (replica, &run->plan->replicas)
        if (run->plan->all_report && replica != &run->plan->replicas.items[run->plan->primary_replica])
            lines_add(out, "peer-log", replica->containers.items[run->plan->primary_container].log);
    lines_add(out, "metrics-port", port);
    lines_add(out, "spread", options.spread);
    add_flag(out, "slurm", options.on_slurm);
    add_flag(out, "stopped", options.stopped);
    add_flag(out, "only-clears-up", options.only_clears_up);
    if (run->plan->in_containers)
        add_engine(out, run, doc_get(config->document, options.on_slurm ? "slurm.containers" : "containers"));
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
    AUTO_FREE char *files_folder = files_folder_of(run);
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

const char *launch_wait(const Run *run, const Record *record) {
    if (!run->plan || !run->plan->in_containers || record->has_images)
        return NULL;
    return *record->wait ? record->wait : "Looking for its image";
}

// NULL until the shim has written it.
static json_t *read_provenance(const Run *run) {
    AUTO_FREE char *path = text_format("%s/" PROVENANCE_FILE, run->attempt_folder);
    AUTO_BUFFER Buffer line = {.limit = 1024};
    char host[256], commit[65], dirty[2];
    if (!file_read(path, &line, &(Error){0}) || !text_ends_with(buffer_text(&line), "\n"))
        return NULL;
    int words = sscanf(line.data, "%255s %64[0-9a-f] %1s", host, commit, dirty);
    return words < 1 ? NULL
                     : json_pack("{s:o, s:o*}", "host", doc_string(host), "git",
                                 words == 3 ? json_pack("{s:s, s:b}", "commit", commit, "dirty", *dirty == '1') : NULL);
}

bool launch_say_running(RunnerHost host, const Run *run, Micros start, const char *message) {
    json_auto_t *provenance = read_provenance(run);
    host.report(host.context,
                &(RunReport){run->id, RUN_RUNNING, message, .start_time = start, .provenance = provenance});
    return provenance;
}

static bool may_retry(const Run *run, const Record *record) {
    return record->outcome == RECORD_FAILED && run->plan && (size_t)record->replica < run->plan->replicas.count &&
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
    json_auto_t *job = NULL, *tail = NULL, *provenance = read_provenance(run);
    report.provenance = provenance;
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
