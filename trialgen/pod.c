#include "trialgen/pod.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "trialgen/building.h"
#include "trialgen/images.h"
#include "trialgen/render.h"

enum {
    MOST_CONTAINERS = 64,
    MOST_GROUP_BYTES = 64 << 20, // a template's size times its replicas
    LONGEST_NAME = 63,
    COLLECTOR_LINGER_SECONDS = 5,
};

static const JobField OBJECT[] = {{"apiVersion", HOLDS_TEXT}, {"kind", HOLDS_TEXT}, {"metadata", HOLDS_MAP},
                                  {"spec", HOLDS_MAP, true},  {"status"},           {0}};
static const JobField METADATA[] = {{"name", HOLDS_TEXT},
                                    {"generateName", HOLDS_TEXT},
                                    {"namespace", HOLDS_TEXT},
                                    {"labels", HOLDS_TEXT_MAP},
                                    {"annotations", HOLDS_TEXT_MAP},
                                    {"creationTimestamp"},
                                    {"finalizers", HOLDS_TEXT_LIST},
                                    {"ownerReferences", HOLDS_LIST},
                                    {0}};
static const JobField TEMPLATE[] = {{"metadata", HOLDS_MAP}, {"spec", HOLDS_MAP, true}, {0}};
static const JobField POD[] = {{"containers", HOLDS_LIST, true},
                               {"initContainers", HOLDS_LIST},
                               {"volumes", HOLDS_LIST},
                               {"restartPolicy", HOLDS_TEXT, .choices = CHOICES("Never", "OnFailure", "Always")},
                               {"terminationGracePeriodSeconds", HOLDS_INTEGER},
                               {"activeDeadlineSeconds", HOLDS_INTEGER, .least = 1},
                               {0}};
static const char *const POD_CLUSTER_ONLY[] = {"affinity",
                                               "automountServiceAccountToken",
                                               "dnsConfig",
                                               "dnsPolicy",
                                               "enableServiceLinks",
                                               "ephemeralContainers",
                                               "hostAliases",
                                               "hostIPC",
                                               "hostNetwork",
                                               "hostPID",
                                               "hostUsers",
                                               "hostname",
                                               "hostnameOverride",
                                               "imagePullSecrets",
                                               "nodeName",
                                               "nodeSelector",
                                               "os",
                                               "overhead",
                                               "preemptionPolicy",
                                               "priority",
                                               "priorityClassName",
                                               "readinessGates",
                                               "resourceClaims",
                                               "resources",
                                               "runtimeClassName",
                                               "schedulerName",
                                               "schedulingGates",
                                               "securityContext",
                                               "serviceAccount",
                                               "serviceAccountName",
                                               "setHostnameAsFQDN",
                                               "shareProcessNamespace",
                                               "subdomain",
                                               "tolerations",
                                               "topologySpreadConstraints",
                                               NULL};
static const JobField CONTAINER[] = {{"name", HOLDS_TEXT, true},
                                     {"image", HOLDS_TEXT},
                                     {"imagePullPolicy", HOLDS_TEXT},
                                     {"command", HOLDS_TEXT_LIST},
                                     {"args", HOLDS_TEXT_LIST},
                                     {"workingDir", HOLDS_TEXT},
                                     {"env", HOLDS_LIST},
                                     {"envFrom", HOLDS_LIST},
                                     {"volumeMounts", HOLDS_LIST},
                                     {"resources", HOLDS_MAP},
                                     {"restartPolicy", HOLDS_TEXT},
                                     {"ports", HOLDS_LIST, .unused = CLUSTER_ONLY ", where each trial gets free ports"},
                                     {0}};
static const char *const CONTAINER_CLUSTER_ONLY[] = {"lifecycle",
                                                     "livenessProbe",
                                                     "readinessProbe",
                                                     "resizePolicy",
                                                     "restartPolicyRules",
                                                     "securityContext",
                                                     "startupProbe",
                                                     "stdin",
                                                     "stdinOnce",
                                                     "terminationMessagePath",
                                                     "terminationMessagePolicy",
                                                     "tty",
                                                     "volumeDevices",
                                                     NULL};
static const JobField RESOURCES[] = {
    {"limits", HOLDS_MAP}, {"requests", HOLDS_MAP}, {"claims", .unused = CLUSTER_ONLY}, {0}};
static const JobField VARIABLE[] = {{"name", HOLDS_TEXT, true}, {"value", HOLDS_TEXT}, {"valueFrom", HOLDS_MAP}, {0}};
static const JobField VALUE_FROM[] = {
    {"fieldRef", HOLDS_MAP}, {"secretKeyRef", HOLDS_MAP}, {"configMapKeyRef", HOLDS_MAP}, {0}};
static const JobField FIELD_REFERENCE[] = {{"fieldPath", HOLDS_TEXT, true}, {"apiVersion", HOLDS_TEXT}, {0}};
static const JobField KEY_REFERENCE[] = {
    {"name", HOLDS_TEXT, true}, {"key", HOLDS_TEXT, true}, {"optional", HOLDS_BOOLEAN}, {0}};
static const JobField ENV_FROM[] = {{"prefix", HOLDS_TEXT}, {"secretRef", HOLDS_MAP}, {"configMapRef", HOLDS_MAP}, {0}};
static const JobField OBJECT_REFERENCE[] = {{"name", HOLDS_TEXT, true}, {"optional", HOLDS_BOOLEAN}, {0}};

typedef struct {
    const Lowering *lowering;
    PlanReplica *replica;
    const json_t *annotations;
    bool may_idle;
    const json_t *spec; // NULL for a collector's container
} Pod;

// The member that a path such as metadata.labels['app'] names, or "" if there is none; NULL for another path.
static const char *subscript(const char *path, const char *start, const json_t *members) {
    size_t skipped = strlen(start), length = strlen(path);
    if (!text_starts_with(path, start) || length < skipped + 2 || !text_ends_with(path, "']"))
        return NULL;
    const char *value = json_string_value(json_object_getn(members, path + skipped, length - skipped - 2));
    return value ? value : "";
}

static char *downward_value(const Pod *pod, const char *path) {
    const Plan *plan = pod->lowering->plan;
    if (text_equal(path, "metadata.name"))
        return text_copy(pod->replica->host);
    if (text_equal(path, "metadata.namespace"))
        return text_copy(plan->namespace);
    if (text_index(path,
                   CHOICES("status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs", "spec.nodeName")) >= 0)
        return text_copy(plan_marker(MARK_ADDRESS, pod->replica - plan->replicas.items).text);
    const char *label = subscript(path, "metadata.labels['", pod->replica->labels);
    return text_copy(label ? label : subscript(path, "metadata.annotations['", pod->annotations));
}

static void add_reference(PlanProcess *process, const char *name, VariableSource source, const json_t *reference) {
    if (doc_text(reference, "name"))
        array_push(&process->environment, {.name = text_copy(name ? name : ""),
                                           .source = source,
                                           .object = text_copy(doc_text(reference, "name")),
                                           .key = text_copy(doc_text(reference, "key")),
                                           .optional = json_is_true(doc_get(reference, "optional"))});
}

static void lower_value_from(const Pod *pod, PlanProcess *process, const char *name, const json_t *from,
                             const char *place) {
    const Lowering *lowering = pod->lowering;
    fields_check(lowering, from, place, VALUE_FROM, CHOICES("resourceFieldRef", "fileKeyRef"));
    if (json_object_size(from) != 1)
        faults_error(lowering->faults, place, "needs exactly one source");
    add_reference(process, name, VARIABLE_SECRET,
                  fields_check_member(lowering, from, place, "secretKeyRef", KEY_REFERENCE));
    add_reference(process, name, VARIABLE_CONFIG_MAP,
                  fields_check_member(lowering, from, place, "configMapKeyRef", KEY_REFERENCE));
    const char *path = doc_text(fields_check_member(lowering, from, place, "fieldRef", FIELD_REFERENCE), "fieldPath");
    AUTO_FREE char *value = path ? downward_value(pod, path) : NULL;
    if (value)
        process_set(process, name, "%s", value);
    else if (path)
        faults_warning(&lowering->plan->gaps, place_of(place, "fieldRef.fieldPath").text,
                       "\"%s\" has no value outside Kubernetes, so %s is not set", path, name);
}

static void lower_environment(const Pod *pod, PlanProcess *process, const json_t *container, const char *place) {
    const Lowering *lowering = pod->lowering;
    size_t i;
    json_t *entry;
    json_array_foreach (doc_get(container, "envFrom"), i, entry) {
        Place here = place_at(place_of(place, "envFrom").text, i);
        fields_check(lowering, entry, here.text, ENV_FROM, NULL);
        add_reference(process, doc_text(entry, "prefix"), VARIABLE_SECRET,
                      fields_check_member(lowering, entry, here.text, "secretRef", OBJECT_REFERENCE));
        add_reference(process, doc_text(entry, "prefix"), VARIABLE_CONFIG_MAP,
                      fields_check_member(lowering, entry, here.text, "configMapRef", OBJECT_REFERENCE));
    }
    json_array_foreach (doc_get(container, "env"), i, entry) {
        Place here = place_at(place_of(place, "env").text, i);
        const char *name = doc_text(entry, "name"), *value = doc_text(entry, "value");
        const json_t *from = doc_get(entry, "valueFrom");
        if (!fields_check(lowering, entry, here.text, VARIABLE, NULL) || !name ||
            !variable_name_check(lowering, name, place_of(here.text, "name").text))
            continue;
        if (!json_is_object(from))
            array_push(&process->environment, {text_copy(name), text_copy(value ? value : ""), .expands = true});
        else if (value && *value)
            faults_error(lowering->faults, here.text, "may have value or valueFrom, not both");
        else
            lower_value_from(pod, process, name, from, place_of(here.text, "valueFrom").text);
    }
}

static PlanResources read_amounts(const Lowering *lowering, const json_t *amounts, const char *place) {
    PlanResources resources = {0};
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)amounts, name, value) {
        double amount;
        if (!quantity_read(value, &amount))
            faults_error(lowering->faults, place_of(place, name).text, "must be a quantity such as 2, 500m or 4Gi");
        else if (text_equal(name, "cpu"))
            resources.cpu = amount;
        else if (text_equal(name, "memory"))
            resources.memory = (int64_t)amount;
        else if (text_equal(name, "gpu") || text_ends_with(name, "/gpu"))
            resources.gpus += amount;
        else
            faults_warning(&lowering->plan->gaps, place_of(place, name).text, CLUSTER_ONLY);
    }
    return resources;
}

// A pod needs the sum of what its containers need, or what one init container needs if that is more.
static void add_resources(const Pod *pod, PlanProcess *process, const json_t *container, const char *place,
                          bool alone) {
    const json_t *asked = fields_check_member(pod->lowering, container, place, "resources", RESOURCES);
    if (!asked)
        return;
    PlanResources limit =
        read_amounts(pod->lowering, doc_get(asked, "limits"), place_of(place, "resources.limits").text);
    PlanResources request =
        read_amounts(pod->lowering, doc_get(asked, "requests"), place_of(place, "resources.requests").text);
    process->limits = limit;
    double gpus = fmax(limit.gpus, request.gpus), cpu = request.cpu > 0 ? request.cpu : limit.cpu;
    int64_t memory = limit.memory ? limit.memory : request.memory;
    PlanResources *total = &pod->replica->resources;
    if (alone)
        *total = (PlanResources){fmax(total->gpus, gpus), fmax(total->cpu, cpu),
                                 memory > total->memory ? memory : total->memory};
    else
        *total = (PlanResources){total->gpus + gpus, total->cpu + cpu, total->memory + memory};
}

static void check_name(const Pod *pod, const char *name, const char *place) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    bool taken = false;
    array_each (other, &pod->replica->containers)
        taken |= text_equal(other->name, name);
    array_each (other, &pod->replica->init)
        taken |= text_equal(other->name, name);
    if (name[length] || length > LONGEST_NAME)
        faults_error(pod->lowering->faults, place, "may have up to %d lowercase letters, digits and hyphens",
                     LONGEST_NAME);
    else if (taken)
        faults_error(pod->lowering->faults, place, "another container is called \"%s\"", name);
}

// Returns the process, or NULL if the container is too faulty to have one.
static PlanProcess *lower_container(const Pod *pod, const json_t *container, const char *place, bool init) {
    const char *name = doc_text(container, "name");
    if (!fields_check(pod->lowering, container, place, CONTAINER, CONTAINER_CLUSTER_ONLY) || !name)
        return NULL;
    check_name(pod, name, place_of(place, "name").text);
    PlanProcess process = {.name = text_copy(name),
                           .log = text_format("%s.%s", pod->replica->name, name),
                           .working_folder = text_copy(doc_text(container, "workingDir")),
                           .expands = true,
                           .sidecar = init && text_equal(doc_text(container, "restartPolicy"), "Always")};
    const json_t *lists[] = {doc_get(container, "command"), doc_get(container, "args")};
    bool has_command = json_array_size(lists[0]) > 0, idle = !has_command && pod->may_idle && !init;
    for (size_t list = 0; list < COUNT_OF(lists) && !idle; list++)
        process_add_list(&process, lists[list]);
    process.sidecar |= idle;
    process.uses_entry_point = !has_command && !idle;
    images_lower_container(pod->lowering, pod->replica, &process, pod->spec, container, place);
    if (process.uses_entry_point && !pod->lowering->plan->in_containers)
        faults_error(
            &pod->lowering->plan->gaps, place_of(place, "command").text,
            "is needed outside Kubernetes, unless trialTemplate.container is true and the image's entry point runs");
    lower_environment(pod, &process, container, place);
    add_resources(pod, &process, container, place, init && !process.sidecar);
    __typeof__(pod->replica->init) *list = init && !process.sidecar ? &pod->replica->init : &pod->replica->containers;
    array_push(list, process);
    return &list->items[list->count - 1];
}

static void lower_containers(const Pod *pod, const json_t *spec, const char *place, const char *name) {
    const json_t *containers = json_object_get(spec, name);
    Place here = place_of(place, name);
    if (json_array_size(containers) > MOST_CONTAINERS) {
        faults_error(pod->lowering->faults, here.text, "may have at most %d entries", MOST_CONTAINERS);
        return;
    }
    for (size_t i = 0; i < json_array_size(containers); i++)
        lower_container(pod, json_array_get(containers, i), place_at(here.text, i).text,
                        text_equal(name, "initContainers"));
}

void pod_lower(const Lowering *lowering, PlanReplica *replica, const json_t *template, const char *place,
               bool may_idle) {
    if (!json_is_object(template))
        return;
    fields_check(lowering, template, place, TEMPLATE, NULL);
    const json_t *metadata = fields_check_member(lowering, template, place, "metadata", METADATA);
    json_object_update_missing(replica->labels, doc_get(metadata, "labels"));
    const json_t *spec = doc_get(template, "spec");
    Place here = place_of(place, "spec");
    if (!json_is_object(spec))
        return;
    fields_check(lowering, spec, here.text, POD, POD_CLUSTER_ONLY);
    Pod pod = {lowering, replica, doc_get(metadata, "annotations"), may_idle, spec};
    images_check_volumes(lowering, spec, here.text);
    lower_containers(&pod, spec, here.text, "containers");
    if (replica->containers.count == 1)
        text_assign(&replica->containers.items->log, replica->name);
    lower_containers(&pod, spec, here.text, "initContainers");

    Plan *plan = lowering->plan;
    int64_t grace = doc_integer(spec, "terminationGracePeriodSeconds", -1);
    int64_t deadline = doc_integer(spec, "activeDeadlineSeconds", -1);
    if (grace > plan->grace_seconds)
        plan->grace_seconds = (int)grace;
    if (deadline > 0 && (plan->running_seconds < 0 || deadline < plan->running_seconds))
        plan->running_seconds = deadline;
}

bool pod_fits(const Lowering *lowering, const json_t *template, int64_t count, const char *place) {
    if (count > PLAN_MOST_REPLICAS - (int64_t)lowering->plan->replicas.count) {
        faults_error(lowering->faults, place, "a job may have at most %d replicas", PLAN_MOST_REPLICAS);
        return false;
    }
    if (count > 1 && count * json_dumpb(template, NULL, 0, JSON_COMPACT) > MOST_GROUP_BYTES) {
        faults_error(lowering->faults, place, "these replicas' templates would take over %d MiB",
                     MOST_GROUP_BYTES >> 20);
        return false;
    }
    return true;
}

const json_t *object_check(const Lowering *lowering, const json_t *job) {
    fields_check(lowering, job, "", OBJECT, NULL);
    fields_check_member(lowering, job, "", "metadata", METADATA);
    text_assign(&lowering->plan->namespace, doc_text(job, "metadata.namespace"));
    return json_is_object(doc_get(job, "spec")) ? doc_get(job, "spec") : NULL;
}

void render_add_collector(Plan *plan, const json_t *container, Faults *faults) {
    // The container's gaps belong to the collector's fields, not to the job's.
    Faults job_gaps = plan->gaps;
    plan->gaps = (Faults){0};
    json_auto_t *named = json_deep_copy(container);
    if (!doc_get(named, "name"))
        json_object_set_new(named, "name", json_string("collector"));
    Pod pod = {&(Lowering){plan, faults}, &plan->replicas.items[plan->primary_replica]};
    PlanProcess *process = lower_container(&pod, named, "", false);
    if (process) {
        process->sidecar = true;
        process->linger_seconds = COLLECTOR_LINGER_SECONDS;
    }
    faults_merge(faults, "", &plan->gaps);
    faults_free(&plan->gaps);
    plan->gaps = job_gaps;
}
