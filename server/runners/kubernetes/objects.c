#include "server/runners/kubernetes/objects.h"

#include <string.h>
#include <sys/param.h>

#include "base/base64.h"
#include "base/text.h"
#include "server/runners/katib_proxy.h"
#include "server/runners/kubernetes/pod_spec.h"
#include "trialgen/kind.h"

typedef struct {
    const Config *config;
    const Run *run;
    Objects *objects;
    char *prefix;   // of the companions' names
    json_t *copies; // KIND/NAME → the copy's name, or null if the service holds no such object
} Build;

const char *objects_namespace(const Config *config, const char *namespace) {
    const char *configured = doc_text(config->document, "kubernetes.namespace");
    return configured ? configured : namespace;
}

// Returns its name, borrowed.
static json_t *add_companion(Build *build, bool secret, const char *suffix, json_t *values) {
    json_t *data = json_object(), *value, *name = json_sprintf("%s-%s", build->prefix, suffix);
    const char *key;
    json_object_foreach (values, key, value)
        json_object_set_new(data, key,
                            secret ? base64_encode(json_string_value(value), json_string_length(value))
                                   : json_incref(value));
    json_array_append_new(build->objects->companions,
                          json_pack("{ss ss s{so s{ss}} sb so}", "apiVersion", "v1", "kind",
                                    secret ? "Secret" : "ConfigMap", "metadata", "name", name, "labels", TRIAL_LABEL,
                                    build->run->trial, "immutable", true, "data", data));
    return name;
}

static void refer_to_copy(Build *build, json_t *reference, const char *key, bool secret) {
    const char *name = doc_text(reference, key);
    if (!name || !build->run->lookup)
        return;
    AUTO_FREE char *id = text_format("%s/%s", secret ? "secret" : "configmap", name);
    if (!json_object_get(build->copies, id)) {
        json_auto_t *values = build->run->lookup(build->run->lookup_context, secret, name);
        AUTO_FREE char *suffix = text_format("copy-%s", name);
        json_object_set(build->copies, id, values ? add_companion(build, secret, suffix, values) : json_null());
    }
    if (json_is_string(json_object_get(build->copies, id)))
        json_object_set(reference, key, json_object_get(build->copies, id));
}

// References have the same shape in every kind. One to an object that the service does not hold is the cluster's.
static void copy_references(Build *build, json_t *value) {
    static const char *const secrets[] = {"secretKeyRef", "secretRef", "secret", NULL};
    static const char *const config_maps[] = {"configMapKeyRef", "configMapRef", "configMap", NULL};
    size_t index;
    const char *key;
    json_t *member;
    json_array_foreach (value, index, member)
        copy_references(build, member);
    json_object_foreach (value, key, member) {
        bool secret = text_index(key, secrets) >= 0;
        if (secret || text_index(key, config_maps) >= 0)
            refer_to_copy(build, member, doc_get(member, "secretName") ? "secretName" : "name", secret);
        else
            copy_references(build, member);
    }
}

// Returns its name, borrowed. The hosts that bypass the proxy are no secret, but are long.
static json_t *add_token_secret(Build *build) {
    const json_t *environment = build->run->environment;
    json_auto_t *data = json_pack("{sO* sO* sO*}", "token", doc_get(environment, "TRIMPOT_TOKEN"), KATIB_PROXY_VARIABLE,
                                  doc_get(environment, KATIB_PROXY_VARIABLE), KATIB_NO_PROXY_VARIABLE,
                                  doc_get(environment, KATIB_NO_PROXY_VARIABLE));
    return add_companion(build, true, "token", data);
}

static json_t *trial_variables(Build *build) {
    json_t *secret = add_token_secret(build);
    json_t *variables = json_array(), *value;
    const char *name, *public_url = build->config->public_url;
    bool has_folders = doc_get(build->config->document, "kubernetes.trialsVolume") && build->objects->has_templates;
    json_object_foreach ((json_t *)build->run->environment, name, value) {
        const char *text = json_string_value(value);
        bool for_grpc = text_equal(name, KATIB_PROXY_VARIABLE) || text_equal(name, KATIB_NO_PROXY_VARIABLE);
        if (for_grpc && !public_url)
            continue;
        if (for_grpc || text_equal(name, "TRIMPOT_TOKEN")) {
            json_array_append_new(variables, json_pack("{ss s{s{sO ss}}}", "name", name, "valueFrom", "secretKeyRef",
                                                       "name", secret, "key", for_grpc ? name : "token"));
            continue;
        }
        if (text_equal(name, "TRIMPOT_URL"))
            text = public_url;
        else if (text_equal(name, "TRIMPOT_TRIAL_DIR") && !has_folders)
            text = build->objects->has_templates ? SCRATCH_FOLDER : NULL;
        else if (text_equal(name, "TRIMPOT_PARENT_DIR") && !has_folders)
            text = NULL;
        if (text)
            json_array_append_new(variables, pod_spec_variable(name, text));
    }
    const json_t *port = doc_get(build->run->collector, "source.httpGet.port");
    AUTO_FREE char *port_text = doc_scalar_text(port);
    if (port_text)
        json_array_append_new(variables, pod_spec_variable("TRIMPOT_METRICS_PORT", port_text));
    return variables;
}

// Containers as pods, Argo, Tekton and TrainJob write them. Ours come first, so that $(NAME) finds them.
static void give_variables(json_t *value, const char *key, const json_t *variables) {
    static const char *const places[] = {"containers", "initContainers", "container", "script", "steps", NULL};
    if (json_is_object(value) &&
        ((text_index(key, places) >= 0 && doc_text(value, "image")) || text_equal(key, "trainer"))) {
        json_t *merged = json_array(), *own = doc_get(value, "env"), *variable;
        size_t index;
        json_array_foreach (variables, index, variable)
            if (!pod_spec_named(own, doc_text(variable, "name")))
                json_array_append(merged, variable);
        json_array_extend(merged, own);
        json_object_set_new(value, "env", merged);
        return;
    }
    size_t index;
    const char *name;
    json_t *member;
    json_array_foreach (value, index, member)
        give_variables(member, key, variables);
    json_object_foreach (value, name, member)
        give_variables(member, name, variables);
}

static void add_labels(json_t *object, const Run *run) {
    json_t *labels = doc_ensure_object(object, "metadata.labels");
    json_object_update_missing(labels, (json_t *)run->labels);
    json_object_set_new(labels, TRIAL_LABEL, json_string(run->trial));
    json_object_set_new(labels, UID_LABEL, json_string(run->trial_uid));
}

static json_t *primary_template(json_t *job, const json_t *templates, const char *group) {
    const char *key, *type;
    json_t *member, *replica;
    json_object_foreach (doc_get(job, "spec"), key, member)
        json_object_foreach (member, type, replica)
            if (group && text_ends_with(key, "ReplicaSpecs") && strcasecmp(type, group) == 0)
                return doc_get(replica, "template");
    return json_array_get(templates, 0);
}

static void adjust_job_spec(json_t *job, const Run *run) {
    json_t *spec = doc_get(job, "spec");
    // We delete the job ourselves, once we have its result and its logs.
    if (!json_is_true(doc_get(run->template, "retain"))) {
        json_object_del(spec, "ttlSecondsAfterFinished");
        json_object_del(doc_get(spec, "runPolicy"), "ttlSecondsAfterFinished");
    }
    if (!text_equal(doc_text(job, "apiVersion"), "batch/v1") || !text_equal(doc_text(job, "kind"), "Job"))
        return;
    if (run->failures && doc_get(spec, "backoffLimit")) // a job that is created again has used some of its retries
        json_object_set_new(spec, "backoffLimit",
                            json_integer(MAX(doc_integer(spec, "backoffLimit", 0) - run->failures, 0)));
    json_t *pod = doc_ensure_object(spec, "template.spec");
    if (!doc_get(pod, "restartPolicy"))
        json_object_set_new(pod, "restartPolicy", json_string("Never"));
}

static bool equip_pods(Build *build, Error *error) {
    const Run *run = build->run;
    Objects *objects = build->objects;
    const PlanReplica *replica = run->plan ? &run->plan->replicas.items[run->plan->primary_replica] : NULL;
    json_auto_t *templates = kind_pod_templates(objects->job);
    json_t *primary = primary_template(objects->job, templates, replica ? replica->group : NULL), *template;
    objects->has_templates = primary != NULL;
    objects->all_pods_report =
        run->plan ? run->plan->all_report : !json_object_size(doc_get(run->template, "primaryPodLabels"));
    objects->primary_index = text_format("%d", replica ? replica->index : 0);
    objects->primary_container = text_copy(doc_text(run->template, "primaryContainerName"));
    objects->primary_labels =
        primary ? json_pack("{ss}", PRIMARY_LABEL, "true") : json_deep_copy(doc_get(run->template, "primaryPodLabels"));
    if (!pod_spec_add_collector(doc_get(primary, "spec"), build->config, run, objects->primary_index, error))
        return false;
    if (primary)
        json_object_update(doc_ensure_object(primary, "metadata.labels"), objects->primary_labels);
    size_t index;
    json_array_foreach (templates, index, template) {
        add_labels(template, run);
        if (!pod_spec_complete(doc_ensure_object(template, "spec"), build->config, run, error))
            return false;
    }
    return true;
}

bool objects_build(Objects *objects, const Config *config, const Run *run, int origin, Error *error) {
    AUTO_FAULTS Faults faults = {0};
    *objects = (Objects){.job = kind_to_kubernetes(run->job, run->trial, objects_namespace(config, run->namespace),
                                                   config->document, &faults),
                         .companions = json_array()};
    AUTO_FREE char *prefix = text_format("%s-%d", run->trial, origin);
    json_auto_t *copies = json_object();
    Build build = {config, run, objects, prefix, copies};
    if (!faults_pass(&faults, error) || !equip_pods(&build, error))
        return false;
    add_labels(objects->job, run);
    adjust_job_spec(objects->job, run);
    copy_references(&build, objects->job);
    json_auto_t *variables = trial_variables(&build);
    give_variables(objects->job, "", variables);
    return true;
}

void objects_free(Objects *objects) {
    json_decref(objects->job);
    json_decref(objects->companions);
    json_decref(objects->primary_labels);
    free(objects->primary_index);
    free(objects->primary_container);
    *objects = (Objects){0};
}
