#include "trialgen/kinds/kubeflow.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "trialgen/pod.h"

#define LABEL_PREFIX "training.kubeflow.org/"

// Without a limit the operator restarts for ever, and the trial would never end.
enum { DEFAULT_BACKOFF_LIMIT = 3 };

static const JobField RUN_POLICY[] = {POLICY_FIELDS,
                                      {"suspend", HOLDS_BOOLEAN, .unused = CLUSTER_ONLY},
                                      {"managedBy", HOLDS_TEXT, .unused = CLUSTER_ONLY},
                                      {0}};
static const JobField REPLICA_SPEC[] = {
    {"replicas", HOLDS_INTEGER},
    {"template", HOLDS_MAP, true},
    {"restartPolicy", HOLDS_TEXT, .choices = CHOICES("Never", "OnFailure", "Always", "ExitCode")},
    {0}};

static const json_t *replica_specs(const Framework *framework, const json_t *job) {
    return json_object_get(doc_get(job, "spec"), framework->fields[0].name);
}

// The key under which the job has that role, or NULL.
static const char *role_key(const json_t *specs, const char *role) {
    const char *key;
    json_t *spec;
    json_object_foreach ((json_t *)specs, key, spec)
        if (!strcasecmp(key, role))
            return key;
    return NULL;
}

const json_t *operator_role(const Framework *framework, const json_t *job, const char *role) {
    const json_t *specs = replica_specs(framework, job), *spec = json_object_get(specs, role_key(specs, role));
    return doc_integer(spec, "replicas", 1) > 0 ? spec : NULL;
}

const json_t *operator_policy(const json_t *job, const char *name) {
    const json_t *value = json_object_get(doc_get(job, "spec.runPolicy"), name);
    value = value && !json_is_null(value) ? value : json_object_get(doc_get(job, "spec"), name);
    return json_is_null(value) ? NULL : value;
}

static const char *policy_place(const json_t *job, const char *name) {
    return json_object_get(doc_get(job, "spec.runPolicy"), name) ? "spec.runPolicy" : "spec";
}

json_t *labels_of_master(const json_t *job) {
    return json_pack("{s:s}", LABEL_PREFIX "job-role", "master");
}

json_t *labels_of_replica(const char *group, int index) {
    return json_pack("{s:s, s:o}", LABEL_PREFIX "replica-type", group, LABEL_PREFIX "replica-index",
                     json_sprintf("%d", index));
}

static PlanRestart restart_of(const Framework *framework, const json_t *spec) {
    const char *policy = doc_text(spec, "restartPolicy");
    if (!policy)
        return framework->default_restart;
    return text_equal(policy, "Never")      ? RESTART_NEVER
           : text_equal(policy, "ExitCode") ? RESTART_ON_SIGNAL
                                            : RESTART_ON_FAILURE;
}

static bool is_master(const Framework *framework, const json_t *job, const char *role) {
    const char *const *master = framework->masters;
    while (*master && !operator_role(framework, job, *master))
        master++;
    return text_equal(*master, role);
}

static void add_group(const Framework *framework, const Lowering *lowering, const json_t *job, const char *role,
                      const char *place) {
    const json_t *spec = operator_role(framework, job, role), *template = doc_get(spec, "template");
    if (!spec || !fields_check(lowering, spec, place, REPLICA_SPEC, NULL))
        return;
    int64_t count = doc_integer(spec, "replicas", 1);
    if (count > 1 && text_index(role, framework->single) >= 0)
        faults_error(lowering->faults, place_of(place, "replicas").text, "there can be only one %s", role);
    if (!pod_fits(lowering, template, count, place_of(place, "replicas").text))
        return;
    if (text_equal(doc_text(spec, "restartPolicy"), "Always"))
        faults_warning(&lowering->plan->gaps, place_of(place, "restartPolicy").text,
                       "Always is taken as OnFailure outside Kubernetes");
    const char *of_pod = doc_text(template, "spec.restartPolicy");
    if (of_pod && text_equal(of_pod, "Never") != (restart_of(framework, spec) == RESTART_NEVER))
        faults_warning(&lowering->plan->gaps, place_of(place, "template.spec.restartPolicy").text,
                       "has no effect; the restartPolicy that counts stands beside template");
    const char *name = doc_text(job, "metadata.name");
    AUTO_FREE char *group = group_of_role(role);
    for (int index = 0; index < count; index++) {
        PlanReplica *replica = plan_add_replica(lowering->plan, name, group, index);
        replica->restart = restart_of(framework, spec);
        json_object_update_new(replica->labels, labels_of_replica(group, index));
        json_object_update_new(replica->labels, json_pack("{s:s*, s:s*}", LABEL_PREFIX "job-name", name,
                                                          "katib.kubeflow.org/trial", name));
        if (index == 0 && is_master(framework, job, role))
            json_object_update_new(replica->labels, labels_of_master(job));
        pod_lower(lowering, replica, template, place_of(place, "template").text,
                  text_equal(role, framework->idle_role));
    }
}

static void check_roles(const Framework *framework, const json_t *specs, const char *place, Faults *faults) {
    const char *key;
    json_t *spec;
    json_object_foreach ((json_t *)specs, key, spec) {
        const char *const *role = framework->roles;
        while (*role && strcasecmp(*role, key))
            role++;
        AUTO_FREE char *hint = *role ? NULL : schema_suggest(key, framework->roles);
        if (hint)
            faults_error(faults, place_of(place, key).text, "unknown replica type%s", hint);
        else if (role_key(specs, *role) != key)
            faults_error(faults, place_of(place, key).text, "the replica type %s is given twice", *role);
        else if (doc_integer(spec, "replicas", 1) < 0)
            faults_error(faults, place_of(place_of(place, key).text, "replicas").text, "cannot be negative");
    }
}

static void apply_policy(const Framework *framework, Plan *plan, const json_t *job) {
    const json_t *limit = operator_policy(job, "backoffLimit");
    plan->backoff_limit = limit ? (int)json_integer_value(limit) : DEFAULT_BACKOFF_LIMIT;
    bool restarts = framework->restarts_by_limit;
    array_each (replica, &plan->replicas)
        restarts |= replica->restart != RESTART_NEVER;
    if (json_integer_value(limit) > 0 && !restarts)
        faults_warning(&plan->gaps, place_of(policy_place(job, "backoffLimit"), "backoffLimit").text,
                       "has no effect, since every replica's restartPolicy is Never");
    if (text_equal(json_string_value(operator_policy(job, "cleanPodPolicy")), "None"))
        faults_warning(&plan->gaps, place_of(policy_place(job, "cleanPodPolicy"), "cleanPodPolicy").text,
                       "None " CLUSTER_ONLY ", where no process outlives its trial; logs are always kept");
}

bool operator_lower(const Framework *framework, Plan *plan, const json_t *job, Faults *faults) {
    const Lowering lowering = {plan, faults, .lenient = true};
    const json_t *spec = object_check(&lowering, job), *specs = replica_specs(framework, job);
    if (!spec)
        return false;
    fields_check(&lowering, spec, "spec", framework->fields, NULL);
    fields_check_member(&lowering, spec, "spec", "runPolicy", RUN_POLICY);
    const json_t *deadline = operator_policy(job, "activeDeadlineSeconds");
    plan->deadline_seconds = deadline ? json_integer_value(deadline) : -1;
    Place place = place_of("spec", framework->fields[0].name);
    check_roles(framework, specs, place.text, faults);
    for (const char *const *role = framework->roles; *role; role++)
        if (role_key(specs, *role))
            add_group(framework, &lowering, job, *role, place_of(place.text, role_key(specs, *role)).text);
    if (!faults->errors && !plan->replicas.count)
        faults_error(faults, place.text, "has no replica");
    apply_policy(framework, plan, job);
    return !faults->errors;
}

char *group_of_role(const char *role) {
    char *group = text_copy(role);
    for (char *letter = group; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return group;
}

void environment_of_ranks(Plan *plan, int64_t processes_per_replica) {
    plan->replicas.items->needs_port = true;
    array_each (replica, &plan->replicas) {
        replica_set(replica, "MASTER_ADDR", "%s", plan_marker(MARK_ADDRESS, 0).text);
        replica_set(replica, "MASTER_PORT", "%s", plan_marker(MARK_PORT, 0).text);
        replica_set(replica, "WORLD_SIZE", "%" PRId64, (int64_t)plan->replicas.count * processes_per_replica);
        replica_set(replica, "RANK", "%td", replica - plan->replicas.items);
    }
}

char *cluster_members(Plan *plan, void (*add_replica)(Buffer *out, const char *address, const char *port)) {
    Buffer out = {0};
    array_each (replica, &plan->replicas) {
        size_t position = replica - plan->replicas.items;
        replica->needs_port = true;
        if (replica->index == 0)
            buffer_format(&out, "%s\"%s\":[", position ? "]," : "", replica->group);
        else
            buffer_add_char(&out, ',');
        add_replica(&out, plan_marker(MARK_ADDRESS, position).text, plan_marker(MARK_PORT, position).text);
    }
    buffer_add_char(&out, ']');
    return buffer_detach(&out);
}

void replica_linger(PlanReplica *replica) {
    array_each (container, &replica->containers)
        if (!container->sidecar)
            container->linger_seconds = PEER_LINGER_SECONDS;
}
