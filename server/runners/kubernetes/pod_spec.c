#include "server/runners/kubernetes/pod_spec.h"

#include <libgen.h>
#include <string.h>

#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/runners/kubernetes/objects.h"

#define SIDECAR_FOLDER "/trimpot/sidecar"
enum { CUSTOM_LINGER_SECONDS = 5 };

json_t *pod_spec_named(const json_t *list, const char *name) {
    size_t index;
    json_t *entry;
    json_array_foreach (list, index, entry)
        if (text_equal(doc_text(entry, "name"), name))
            return entry;
    return NULL;
}

// Kubernetes expands $(NAME) in variables and arguments.
static json_t *literal(const char *text) {
    AUTO_FREE char *escaped = text_replace(text, "$", "$$");
    return doc_string(escaped);
}

json_t *pod_spec_variable(const char *name, const char *value) {
    return json_pack("{ss so}", "name", name, "value", literal(value));
}

static json_t *ensure_list(json_t *object, const char *key) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

static void add_scratch_volume(json_t *spec, const char *name) {
    json_array_append_new(ensure_list(spec, "volumes"), json_pack("{ss s{}}", "name", name, "emptyDir"));
}

static void mount(json_t *container, const char *volume, const char *path, const char *part) {
    json_array_append_new(ensure_list(container, "volumeMounts"),
                          json_pack("{ss ss ss*}", "name", volume, "mountPath", path, "subPath", part));
}

// The sidecar sees the folder as the primary container does: through the mounts that hold it, or else a new volume.
// True if the folder may hold what others left there.
static bool share_folder(json_t *spec, json_t *primary, json_t *sidecar, const char *folder) {
    AUTO_FREE char *inside = text_format("%s/", folder);
    bool shared = false;
    size_t index;
    json_t *existing;
    json_array_foreach (doc_get(primary, "volumeMounts"), index, existing) {
        const char *path = doc_text(existing, "mountPath");
        AUTO_FREE char *prefix = path ? text_format("%s%s", path, text_ends_with(path, "/") ? "" : "/") : NULL;
        if (prefix && text_starts_with(inside, prefix)) {
            json_array_append_new(ensure_list(sidecar, "volumeMounts"), json_deep_copy(existing));
            shared = true;
        }
    }
    if (shared)
        return true;
    add_scratch_volume(spec, "trimpot-metrics");
    mount(primary, "trimpot-metrics", folder, NULL);
    mount(sidecar, "trimpot-metrics", folder, NULL);
    return false;
}

static json_t *our_sidecar(json_t *spec, const Config *config, const Run *run, const char *index) {
    json_t *arguments = json_pack("[ss ss]", "sidecar", "--state", SIDECAR_FOLDER, "--collector");
    AUTO_FREE char *collector = doc_to_json(run->collector), *replica = text_format("--replica=%s", index);
    json_array_append_new(arguments, literal(collector));
    json_array_append_new(arguments, json_string(replica));
    for (const char *const *name = run->metric_names; *name; name++) {
        AUTO_FREE char *flag = text_format("--metric=%s", *name);
        json_array_append_new(arguments, literal(flag));
    }
    AUTO_FREE char *step = text_format("--step-metric=%s", run->metric_names[run->step_metric]);
    if (run->step_metric)
        json_array_append_new(arguments, literal(step));
    if (run->numeric_objective)
        json_array_append_new(arguments, json_string("--numeric"));
    json_t *variables = json_array();
    static const char *const index_labels[][2] = {{"REPLICA_INDEX", "training.kubeflow.org/replica-index"},
                                                  {"COMPLETION_INDEX", "batch.kubernetes.io/job-completion-index"}};
    for (size_t i = 0; i < COUNT_OF(index_labels); i++)
        json_array_append_new(variables,
                              json_pack("{ss s{s{so}}}", "name", index_labels[i][0], "valueFrom", "fieldRef",
                                        "fieldPath", json_sprintf("metadata.labels['%s']", index_labels[i][1])));
    // It passes the restricted Pod Security level, and a quota that wants requests and limits.
    json_t *sidecar = json_pack("{ss ss so so s{s{ssss} s{ssss}} s{sb s{s[s]} s{ss}}}", "name", SIDECAR_NAME, "image",
                                doc_text(config->document, "kubernetes.sidecarImage"), "args", arguments, "env",
                                variables, "resources", "requests", "cpu", "10m", "memory", "32Mi", "limits", "cpu",
                                "500m", "memory", "256Mi", "securityContext", "allowPrivilegeEscalation", false,
                                "capabilities", "drop", "ALL", "seccompProfile", "type", "RuntimeDefault");
    add_scratch_volume(spec, "trimpot-sidecar");
    mount(sidecar, "trimpot-sidecar", SIDECAR_FOLDER, NULL);
    return sidecar;
}

static json_t *custom_sidecar(json_t *spec, const Run *run) {
    json_t *sidecar = json_deep_copy(doc_get(run->collector, "collector.customCollector"));
    json_auto_t *defaults = json_pack("{ss s{s{s{si}}}}", "name", "custom-collector", "lifecycle", "preStop", "sleep",
                                      "seconds", CUSTOM_LINGER_SECONDS);
    json_object_update_missing(sidecar, defaults);
    if (!json_is_true(doc_get(spec, "hostPID")))
        json_object_set_new(spec, "shareProcessNamespace", json_true());
    return sidecar;
}

static char *source_folder(const json_t *collector) {
    const json_t *source = doc_get(collector, "source.fileSystemPath");
    AUTO_FREE char *path = text_copy(doc_text(source, "path"));
    return path && !text_equal(doc_text(source, "kind"), "Directory") ? text_copy(dirname(path)) : TAKE(path);
}

// Runs before the trial does, so that it is not credited with what a lasting volume already holds.
static void add_marker(json_t *spec, const json_t *sidecar) {
    json_t *marker = json_deep_copy(sidecar);
    json_object_set_new(marker, "name", json_string("metrics-marker"));
    json_array_append_new(doc_get(marker, "args"), json_string("--mark"));
    json_array_append_new(ensure_list(spec, "initContainers"), marker);
}

static bool add_sidecar(json_t *spec, const Config *config, const Run *run, const char *index, bool custom,
                        Error *error) {
    AUTO_FREE char *folder = source_folder(run->collector);
    if (text_equal(folder, "/"))
        return error_set(error, ERROR_INVALID, "the collector's path must be in a folder other than /");
    json_t *containers = doc_get(spec, "containers");
    json_t *named = pod_spec_named(containers, doc_text(run->template, "primaryContainerName"));
    json_t *primary = named ? named : json_array_get(containers, 0),
           *user = doc_get(primary, "securityContext.runAsUser");
    json_t *sidecar = custom ? custom_sidecar(spec, run) : our_sidecar(spec, config, run, index);
    if (user && !custom)
        json_object_set(doc_get(sidecar, "securityContext"), "runAsUser", user);
    // A relative path is in the trial's folder, which every container has.
    bool lasting = folder && *folder == '/' ? share_folder(spec, primary, sidecar, folder)
                                            : doc_get(config->document, "kubernetes.trialsVolume") != NULL;
    // A sidecar that does not know its replica's index always reports. One of them is enough for a shared folder.
    if (!lasting && !custom && run->plan && run->plan->all_report)
        json_array_clear(doc_get(sidecar, "env"));
    if (lasting && !custom)
        add_marker(spec, sidecar);
    // The kubelet stops such a container after the others have ended, and the pod ends only then.
    json_object_set_new(sidecar, "restartPolicy", json_string("Always"));
    json_array_append_new(ensure_list(spec, "initContainers"), sidecar);
    return true;
}

bool pod_spec_add_collector(json_t *spec, const Config *config, const Run *run, const char *index, Error *error) {
    const char *kind = doc_text(run->collector, "collector.kind");
    MetricSource source = collector_find(run->collector)->source;
    if (source == SOURCE_LOG || source == SOURCE_ENDPOINT)
        return true;
    if (!config->public_url)
        return error_set(error, ERROR_INVALID,
                         "the %s collector reports from the pod, so the configuration needs publicUrl", kind);
    bool custom = source == SOURCE_CONTAINER;
    if (source == SOURCE_API)
        return true;
    if (!spec)
        return error_set(error, ERROR_INVALID,
                         "the %s collector needs a sidecar, which only a Job or a Kubeflow kind can be given; use "
                         "StdOut or Push",
                         kind);
    if (!custom && !doc_text(config->document, "kubernetes.sidecarImage"))
        return error_set(error, ERROR_INVALID, "the %s collector needs kubernetes.sidecarImage in the configuration",
                         kind);
    return add_sidecar(spec, config, run, index, custom, error);
}

// The part of the trials' volume that is this folder.
static const char *volume_part(const Config *config, const char *folder) {
    return folder + strlen(config->trials_folder) + 1;
}

static void mount_folders(json_t *container, const Config *config, const Run *run, bool has_volume) {
    if (!has_volume) {
        mount(container, "trimpot-trial", SCRATCH_FOLDER, NULL);
        return;
    }
    mount(container, "trimpot-trial", run->trial_folder, volume_part(config, run->trial_folder));
    const char *parent = doc_text(run->environment, "TRIMPOT_PARENT_DIR");
    if (parent)
        mount(container, "trimpot-trial", parent, volume_part(config, parent));
    if (run->checkpoint_folder)
        mount(container, "trimpot-trial", run->checkpoint_folder + strlen(run->trial_folder),
              volume_part(config, run->checkpoint_folder));
}

bool pod_spec_complete(json_t *spec, const Config *config, const Run *run, Error *error) {
    json_t *volume = json_deep_copy(doc_get(config->document, "kubernetes.trialsVolume")), *container;
    if (volume) {
        json_object_set_new(volume, "name", json_string("trimpot-trial"));
        json_array_append_new(ensure_list(spec, "volumes"), volume);
    } else if (run->checkpoint_folder) {
        return error_set(error, ERROR_INVALID, "pbt copies checkpoints, which needs kubernetes.trialsVolume");
    } else {
        add_scratch_volume(spec, "trimpot-trial");
    }
    size_t index;
    for (const char *const *list = (const char *[]){"initContainers", "containers", NULL}; *list; list++)
        json_array_foreach (doc_get(spec, *list), index, container)
            mount_folders(container, config, run, volume != NULL);
    if (!doc_get(spec, "terminationGracePeriodSeconds"))
        json_object_set_new(spec, "terminationGracePeriodSeconds", json_integer(config->stop_grace_seconds));
    return true;
}
