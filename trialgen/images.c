#include "trialgen/images.h"

#include <libgen.h>
#include <string.h>

#include "base/text.h"
#include "trialgen/building.h"
#include "trialgen/render.h"

#define NEEDS_CONTAINER CLUSTER_ONLY ", unless trialTemplate.container is true"

static const JobField VOLUME_MOUNT[] = {{"name", HOLDS_TEXT, true},
                                        {"mountPath", HOLDS_TEXT, true},
                                        {"subPath", HOLDS_TEXT},
                                        {"readOnly", HOLDS_BOOLEAN},
                                        {0}};

void process_add_mount(PlanProcess *process, const char *source, const char *target, MountKind kind, bool read_only) {
    array_push(&process->mounts, {text_copy(source), text_copy(target), kind, read_only});
}

void images_check_volumes(const Lowering *lowering, const json_t *pod_spec, const char *place) {
    const json_t *volumes = doc_get(pod_spec, "volumes");
    Place here = place_of(place, "volumes");
    if (!lowering->plan->in_containers && json_array_size(volumes))
        faults_warning(&lowering->plan->gaps, here.text, NEEDS_CONTAINER);
    for (size_t i = 0; lowering->plan->in_containers && i < json_array_size(volumes); i++) {
        const json_t *volume = json_array_get(volumes, i);
        const char *path = doc_text(volume, "hostPath.path");
        if (doc_get(volume, "hostPath") && (!path || *path != '/'))
            faults_error(lowering->faults, place_of(place_at(here.text, i).text, "hostPath.path").text,
                         "must be an absolute path");
        else if (!path && !doc_get(volume, "emptyDir"))
            faults_warning(&lowering->plan->gaps, place_at(here.text, i).text,
                           "is not mounted: outside Kubernetes a volume is a hostPath or an emptyDir");
    }
}

static const json_t *find_volume(const json_t *pod_spec, const char *name) {
    size_t i;
    json_t *volume;
    json_array_foreach (doc_get(pod_spec, "volumes"), i, volume)
        if (text_equal(doc_text(volume, "name"), name))
            return volume;
    return NULL;
}

static void lower_mount(const Lowering *lowering, const PlanReplica *replica, PlanProcess *process,
                        const json_t *pod_spec, const json_t *mount, const char *place) {
    fields_check(lowering, mount, place, VOLUME_MOUNT, CHOICES("mountPropagation", "recursiveReadOnly", "subPathExpr"));
    const char *name = doc_text(mount, "name"), *target = doc_text(mount, "mountPath");
    const char *part = doc_text(mount, "subPath") ?: "";
    if (!name || !target)
        return;
    const json_t *volume = find_volume(pod_spec, name);
    const char *path = doc_text(volume, "hostPath.path");
    bool read_only = json_is_true(doc_get(mount, "readOnly"));
    if (!volume || !text_matches(name, "[-a-z0-9]+")) {
        faults_error(lowering->faults, place_of(place, "name").text, "the pod has no volume \"%s\"", name);
    } else if (*target != '/') {
        faults_error(lowering->faults, place_of(place, "mountPath").text, "must be an absolute path");
    } else if (*part == '/' || text_matches(part, "(.*/)?\\.\\.(/.*)?")) {
        faults_error(lowering->faults, place_of(place, "subPath").text, "must lie inside the volume");
    } else if (path) {
        AUTO_FREE char *source = text_format("%s%s%s", path, *part ? "/" : "", part);
        bool is_made = text_equal(doc_text(volume, "hostPath.type"), "DirectoryOrCreate");
        process_add_mount(process, source, target, is_made ? MOUNT_FOLDER : MOUNT_EXISTING, read_only);
    } else if (doc_get(volume, "emptyDir") && !text_matches(target, "/dev/shm/?")) { // the host's is shared anyway
        AUTO_FREE char *source = text_format("%s/" PLAN_VOLUMES_FOLDER "/%s/%s/%s", plan_marker(MARK_FILES, 0).text,
                                             replica->name, name, part);
        process_add_mount(process, source, target, MOUNT_OWN_FOLDER, read_only);
    }
}

void images_lower_container(const Lowering *lowering, const PlanReplica *replica, PlanProcess *process,
                            const json_t *pod_spec, const json_t *container, const char *place) {
    const char *image = doc_text(container, "image");
    const json_t *mounts = doc_get(container, "volumeMounts");
    Place here = place_of(place, "volumeMounts");
    process->image = image && *image ? text_copy(image) : NULL;
    process->pull_policy = text_copy(doc_text(container, "imagePullPolicy"));
    if (!lowering->plan->in_containers) {
        if (json_array_size(mounts))
            faults_warning(&lowering->plan->gaps, here.text, NEEDS_CONTAINER);
        return;
    }
    if (!process->image)
        faults_error(&lowering->plan->gaps, place_of(place, "image").text,
                     "is needed, since trialTemplate.container is true");
    else if (*image == '-')
        faults_error(lowering->faults, place_of(place, "image").text, "cannot begin with a hyphen");
    for (size_t i = 0; pod_spec && i < json_array_size(mounts); i++)
        lower_mount(lowering, replica, process, pod_spec, json_array_get(mounts, i), place_at(here.text, i).text);
}

bool images_are_named(const Plan *plan) {
    bool named = true;
    array_each (replica, &plan->replicas) {
        array_each (process, &replica->init)
            named &= process->image != NULL;
        array_each (process, &replica->containers)
            named &= process->image != NULL;
    }
    return named;
}

// A volume that is mounted there already gives way, as an engine refuses two mounts at one place.
static void mount_in_place(PlanProcess *process, const char *source, const char *target, MountKind kind) {
    array_each (mount, &process->mounts)
        if (text_starts_with(mount->target, target) && text_matches(mount->target + strlen(target), "/*")) {
            text_assign(&mount->source, source);
            mount->kind = kind;
            return;
        }
    process_add_mount(process, source, target, kind, false);
}

char *render_mount_private_path(Plan *plan, const char *path, bool is_folder, const char *trial_folder) {
    AUTO_FREE char *target = text_copy(path);
    for (size_t length = strlen(target); length && target[length - 1] == '/';)
        target[--length] = '\0';
    if (!plan->in_containers || *target != '/')
        return NULL;
    char *private = text_format("%s%s", trial_folder, target);
    // A file's folder is mounted, as in Katib, so that the file can be replaced. Only / cannot be.
    bool alone = !is_folder && strrchr(target, '/') == target;
    if (!is_folder && !alone)
        dirname(target);
    AUTO_FREE char *source = text_format("%s%s", trial_folder, target);
    array_each (replica, &plan->replicas) {
        array_each (process, &replica->init)
            mount_in_place(process, source, target, alone ? MOUNT_OWN_FILE : MOUNT_OWN_FOLDER);
        array_each (process, &replica->containers)
            mount_in_place(process, source, target, alone ? MOUNT_OWN_FILE : MOUNT_OWN_FOLDER);
    }
    return private;
}
