// What is the same for every kind.
#include "trialgen/kind.h"

#include "base/text.h"
#include "trialgen/building.h"
#include "trialgen/images.h"

enum {
    PRIMARY_LINGER_SECONDS = 30, // another replica may decide success while the primary one is still printing
    LEAST_LINGER_SECONDS = 2,    // or before a server has even started
};

static const JobKind *known_kind(const json_t *job, Faults *faults) {
    const JobKind *kind = kind_find(job);
    if (!kind)
        faults_error(faults, "",
                     "must be a Kubernetes object (with apiVersion and kind), a PAI-DLC job (with Type and Properties, "
                     "or a ROS template) or a Racetrack manifest (with jobtype)");
    return kind;
}

bool kind_is(const json_t *job, const char *name) {
    const JobKind *kind = kind_find(job);
    return kind && text_equal(kind->name, name);
}

static bool has_labels(const PlanReplica *replica, const json_t *labels) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)labels, key, value)
        if (!json_equal(json_object_get(replica->labels, key), value))
            return false;
    return true;
}

static void choose_container(Plan *plan, const JobKind *kind, const char *asked, Faults *faults) {
    PlanReplica *replica = &plan->replicas.items[plan->primary_replica];
    AUTO_BUFFER Buffer names = {0};
    array_each (container, &replica->containers) {
        if (text_equal(container->name, asked ? asked : kind->container)) {
            plan->primary_container = container - replica->containers.items;
            return;
        }
        buffer_format(&names, "%s%s", names.length ? ", " : "", container->name);
    }
    if (asked && !kind->to_kubernetes) // the other kinds do not name their one process
        faults_error(faults, "", "primaryContainerName is \"%s\", but the containers of replica %s are: %s", asked,
                     replica->name, buffer_text(&names));
}

static void choose_primary(Plan *plan, const JobKind *kind, const json_t *job, const json_t *template, Faults *faults) {
    json_auto_t *labels = json_incref(doc_get(template, "primaryPodLabels"));
    if (!json_object_size(labels) && kind->primary_labels) {
        json_decref(labels);
        labels = kind->primary_labels(job);
    }
    array_each (replica, &plan->replicas)
        if (has_labels(replica, labels)) {
            plan->primary_replica = replica - plan->replicas.items;
            choose_container(plan, kind, doc_text(template, "primaryContainerName"), faults);
            plan->all_report = !json_object_size(labels) && plan->replicas.count > 1;
            PlanProcess *primary = &replica->containers.items[plan->primary_container];
            if (!primary->sidecar)
                primary->linger_seconds = PRIMARY_LINGER_SECONDS;
            return;
        }
    AUTO_FREE char *wanted = doc_to_json(labels);
    faults_error(faults, "", "no replica has the primaryPodLabels %s", wanted);
}

static void let_all_linger(Plan *plan) {
    array_each (replica, &plan->replicas)
        array_each (container, &replica->containers)
            if (!container->sidecar && !container->linger_seconds)
                container->linger_seconds = LEAST_LINGER_SECONDS;
}

// For the formats that have no field for a retry or a deadline.
static void apply_template_limits(Plan *plan, const json_t *template) {
    plan->deadline_seconds = doc_integer(template, "activeDeadlineSeconds", plan->deadline_seconds);
    plan->backoff_limit = (int)doc_integer(template, "backoffLimit", 0);
    array_each (replica, &plan->replicas)
        replica->restart = plan->backoff_limit ? RESTART_ON_FAILURE : RESTART_NEVER;
}

Plan *kind_lower(const json_t *job, const json_t *template, const json_t *config, Faults *faults) {
    const JobKind *kind = known_kind(job, faults);
    if (!kind || !kind->lower)
        return NULL;
    AUTO_FAULTS Faults own = {0};
    Plan *plan = plan_new();
    plan->in_containers = json_is_true(doc_get(template, "container"));
    kind->lower(plan, job, config, &own);
    if (plan->in_containers && !plan->gaps.errors && !images_are_named(plan))
        faults_error(&plan->gaps, "", "names no image, so trialTemplate.container cannot be true");
    if (!own.errors)
        choose_primary(plan, kind, job, template, kind->pods_from_cluster ? &plan->gaps : &own);
    let_all_linger(plan);
    if (kind->to_kubernetes)
        apply_template_limits(plan, template);
    faults_merge(faults, "", &own);
    if (!own.errors)
        return plan;
    plan_free(plan);
    return NULL;
}

static void add_condition(json_t *conditions, const char *type, bool holds, const char *reason, const char *message,
                          Micros time) {
    json_array_append_new(conditions, json_pack("{s:s, s:s, s:s, s:o*, s:s}", "type", type, "status",
                                                holds ? "True" : "False", "reason", reason, "message",
                                                doc_string(message), "lastTransitionTime", clock_text(time).text));
}

static void add_job_status(json_t *status, json_t *conditions, const json_t *job, const JobOutcome *outcome) {
    int64_t pods = doc_integer(job, "spec.completions", doc_integer(job, "spec.parallelism", 1));
    if (outcome->phase <= JOB_SUCCEEDED)
        json_object_set_new(status, outcome->phase == JOB_RUNNING ? "active" : "succeeded", json_integer(pods));
    if (outcome->failures)
        json_object_set_new(status, "failed", json_integer(outcome->failures));
    if (outcome->phase == JOB_SUCCEEDED)
        add_condition(conditions, "Complete", true, "CompletionsReached", outcome->message, outcome->end);
    else if (outcome->phase != JOB_RUNNING)
        add_condition(conditions, "Failed", true,
                      outcome->phase == JOB_FAILED ? "BackoffLimitExceeded" : "DeadlineExceeded", outcome->message,
                      outcome->end);
}

static void add_operator_status(json_t *conditions, const JobKind *kind, const JobOutcome *outcome) {
    const char *types[] = {"Created", "Running", outcome->phase == JOB_SUCCEEDED ? "Succeeded" : "Failed"};
    bool running = outcome->phase == JOB_RUNNING;
    for (size_t i = 0; i < COUNT_OF(types) - running; i++) {
        AUTO_FREE char *reason = text_format("%s%s", kind->name, types[i]);
        add_condition(conditions, types[i], i != 1 || running, reason, i == 2 ? outcome->message : NULL,
                      i == 0 || running ? outcome->start : outcome->end);
    }
    // Such a job may become a batch Job in a cluster, and the same conditions must hold on every runner.
    if (kind->to_kubernetes && outcome->phase == JOB_SUCCEEDED)
        add_condition(conditions, "Complete", true, "CompletionsReached", outcome->message, outcome->end);
}

json_t *kind_with_status(const json_t *job, const JobOutcome *outcome) {
    JobOutcome explained = *outcome;
    if (outcome->phase == JOB_DEADLINE_EXCEEDED && !outcome->message) {
        explained.message = "the job ran past its deadline";
        outcome = &explained;
    }
    const JobKind *kind = kind_find(job);
    json_t *conditions = json_array();
    json_t *status = json_pack("{s:o, s:s}", "conditions", conditions, "startTime", clock_text(outcome->start).text);
    if (outcome->phase != JOB_RUNNING)
        json_object_set_new(status, "completionTime", json_string(clock_text(outcome->end).text));
    if (kind && text_equal(kind->success_type, "Succeeded"))
        add_operator_status(conditions, kind, outcome);
    else
        add_job_status(status, conditions, job, outcome);
    json_t *copy = job ? json_deep_copy(job) : json_object();
    json_object_set_new(copy, "status", status);
    return copy;
}

json_t *kind_to_kubernetes(const json_t *job, const char *name, const char *namespace, const json_t *config,
                           Faults *faults) {
    const JobKind *kind = known_kind(job, faults);
    json_t *object = !kind                 ? NULL
                     : kind->to_kubernetes ? kind->to_kubernetes(job, config, faults)
                                           : json_deep_copy(job);
    if (object) {
        json_t *metadata = doc_ensure_object(object, "metadata");
        json_object_set_new(metadata, "name", doc_string(name));
        json_object_set_new(metadata, "namespace", doc_string(namespace));
    }
    return object;
}

json_t *kind_pod_templates(json_t *object) {
    const JobKind *kind = kind_find(object);
    json_t *templates = json_array(), *spec = kind && kind->lower ? doc_get(object, "spec") : NULL, *member, *group;
    const char *name, *role;
    json_object_foreach (spec, name, member) {
        if (text_equal(name, "template"))
            json_array_append(templates, member);
        if (text_ends_with(name, "ReplicaSpecs"))
            json_object_foreach (member, role, group)
                json_array_append(templates, doc_get(group, "template"));
    }
    return templates;
}

json_t *kind_native(const json_t *job, const json_t *parameters) {
    const JobKind *kind = kind_find(job);
    return kind && kind->native ? kind->native(job, parameters) : json_deep_copy(job);
}
