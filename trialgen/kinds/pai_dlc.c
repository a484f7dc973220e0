// A PAI-DLC job as a plan. Outside containers nothing can be mounted, so mentions of a MountPath are rewritten to the
// real folder.
#include "trialgen/kinds/pai_dlc.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "trialgen/images.h"
#include "trialgen/steps.h"

static bool recognise(const json_t *job) {
    return !doc_get(job, "apiVersion") && (doc_get(job, "Type") || doc_get(job, "Properties") || ros_is_template(job));
}

static const char *first_text(const char *preferred, const char *otherwise) {
    return preferred && *preferred ? preferred : otherwise;
}

static void add_nodes(Plan *plan, const json_t *job, const char *working_folder) {
    json_auto_t *variables = pai_dlc_variables(job);
    for (const char *const *type = pai_dlc_node_types(doc_text(job, "Properties.JobType")); *type; type++) {
        const json_t *spec = pai_dlc_nodes(job, *type);
        AUTO_FREE char *group = group_of_role(*type);
        for (int index = 0; index < doc_integer(spec, "PodCount", 0); index++) {
            PlanReplica *replica = plan_add_replica(plan, NULL, group, index);
            PlanProcess process = {.name = text_copy(pai_dlc_container(job)),
                                   .log = text_copy(replica->name),
                                   .working_folder = text_copy(working_folder),
                                   .image = text_copy(doc_text(spec, "Image")),
                                   .limits = pai_dlc_resources(spec)};
            process_add_words(&process, CHOICES("bash", "-c", doc_text(job, "Properties.UserCommand")));
            process_set_all(&process, variables);
            array_push(&replica->containers, process);
            replica->resources = pai_dlc_resources(spec);
            replica->decides = true;
            json_object_update_new(replica->labels, labels_of_replica(group, index));
        }
    }
    json_object_update_new(plan->replicas.items->labels, labels_of_master(job));
}

static void set_framework(Plan *plan, const json_t *properties) {
    const char *type = doc_text(properties, "JobType");
    if (text_equal(type, "TFJob")) {
        environment_of_tensorflow(plan);
        success_of_tensorflow(plan, !text_equal(doc_text(properties, "SuccessPolicy"), "ChiefWorker"));
    } else if (text_equal(type, "XGBoostJob")) {
        environment_of_xgboost(plan);
    } else if (!text_equal(type, "ElasticBatch")) {
        environment_of_ranks(plan, 1);
        array_each (replica, &plan->replicas)
            replica_set(replica, "NPROC_PER_NODE", "%.0f", fmax(1, ceil(replica->resources.gpus)));
    }
}

json_t *pai_dlc_pip_arguments(const json_t *job) {
    const char *folder = first_text(doc_text(job, "Properties.ThirdpartyLibDir"), NULL);
    json_t *arguments = folder ? json_pack("[s, s+]", "--requirement", folder, "/requirements.txt") : json_array();
    json_array_extend(arguments, doc_get(job, "Properties.ThirdpartyLibs"));
    return arguments;
}

static void add_libraries(Plan *plan, const json_t *job, const char *working_folder) {
    json_auto_t *arguments = pai_dlc_pip_arguments(job);
    if (!json_array_size(arguments))
        return;
    size_t environment = step_add_environment(plan, arguments, working_folder, NULL);
    array_each (replica, &plan->replicas)
        step_activate(environment, replica->containers.items);
}

typedef struct {
    const char *path, *folder;
} Mount;

static int inner_first(const void *a, const void *b) {
    return strcmp(((const Mount *)b)->path, ((const Mount *)a)->path);
}

static void mount_everywhere(Plan *plan, const Mount *mount) {
    PlanProcesses processes = plan_processes(plan);
    array_each (process, &processes)
        if ((*process)->image)
            process_add_mount(*process, mount->folder, mount->path, MOUNT_EXISTING, false);
    array_free(&processes);
}

static void apply_mounts(Plan *plan, const json_t *properties, const json_t *config, const char *checkout) {
    ARRAY(Mount) mounts = {0};
    json_t *source = doc_get(properties, "CodeSource");
    if (checkout)
        array_push(&mounts,
                   {first_text(doc_text(source, "MountPath"),
                               first_text(doc_text(pai_dlc_code_source(source, config), "mountPath"), "/root/code")),
                    checkout});
    size_t i;
    json_array_foreach (doc_get(properties, "DataSources"), i, source) {
        const json_t *configured = pai_dlc_data_source(source, config);
        if (configured)
            array_push(&mounts, {first_text(doc_text(source, "MountPath"),
                                            first_text(doc_text(configured, "mountPath"), "/mnt/data")),
                                 doc_text(configured, "path")});
    }
    if (mounts.count) // one mount may lie inside another
        qsort(mounts.items, mounts.count, sizeof(Mount), inner_first);
    array_each (mount, &mounts)
        if (plan->in_containers)
            mount_everywhere(plan, mount);
        else
            plan_move_path(plan, mount->path, mount->folder, NULL);
    array_free(&mounts);
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    if (!pai_dlc_check(&(Lowering){plan, faults}, job, config))
        return;
    const json_t *properties = doc_get(job, "Properties"), *source = doc_get(properties, "CodeSource");
    const json_t *repository = pai_dlc_code_source(source, config);
    const char *branch = first_text(doc_text(source, "Branch"), NULL);
    AUTO_FREE char *checkout = NULL;
    if (repository) {
        size_t step = step_add_checkout(
            plan, doc_text(repository, "url"), first_text(branch, doc_text(repository, "branch")),
            first_text(doc_text(source, "Commit"), branch ? NULL : doc_text(repository, "commit")), false);
        checkout = text_copy(plan_marker(MARK_STEP, step).text);
    }
    add_nodes(plan, job, checkout);
    set_framework(plan, properties);
    add_libraries(plan, job, checkout);
    apply_mounts(plan, properties, config, checkout);
    int64_t minutes = doc_integer(properties, "JobMaxRunningTimeMinutes", 0);
    plan->running_seconds = minutes ? minutes * 60 : -1;
    plan->priority = (int)doc_integer(properties, "Priority", 1);
    plan->resources_field = "ResourceConfig";
}

static json_t *native(const json_t *job, const json_t *parameters) {
    json_auto_t *resource = json_deep_copy(job), *variables = pai_dlc_variables(job);
    if (json_is_object(doc_get(job, "Properties.Envs"))) {
        AUTO_FREE char *text = doc_to_json(variables); // ROS takes it as text only
        json_object_set_new(doc_get(resource, "Properties"), "Envs", json_string(text));
    }
    return ros_template(resource);
}

const JobKind PAI_DLC_JOB = {
    .name = "PAIDLCJob",
    .example = "{'Type': '" PAI_DLC_TYPE "', 'Properties': {'DisplayName': 'example', 'WorkspaceId': '1', "
               "'JobType': 'PyTorchJob', 'UserCommand': 'COMMAND', 'JobSpecs': [{'Type': 'Worker', 'PodCount': 2, "
               "'Image': 'debian', 'EcsSpec': 'ecs.c6.large', 'UseSpotInstance': false}]}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .primary_labels = labels_of_master,
    .resolve = ros_resolve,
    .written_field = ros_written_field,
    .lower = lower,
    .to_kubernetes = pai_dlc_to_kubernetes,
    .native = native,
};
