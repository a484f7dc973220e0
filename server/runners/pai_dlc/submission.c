#include "server/runners/pai_dlc/submission.h"

#include <string.h>

#include "base/text.h"
#include "server/runners/katib_proxy.h"
#include "server/runners/launch.h"
#include "server/runners/pai_dlc/api.h"
#include "trialgen/kind.h"
#include "trialgen/kinds/pai_dlc.h"

#define EXIT_NOTICE "trimpot: the command exited with code "

enum { LONGEST_OWN_NAME = 128, LARGEST_BODY = 65536 };

static bool is_native(const json_t *job) {
    return kind_is(job, DLC_KIND);
}

// Of a job with one pod; borrowed.
static const char *image_of(const json_t *job) {
    json_auto_t *templates = kind_pod_templates((json_t *)job);
    return doc_text(json_array_get(doc_get(json_array_get(templates, 0), "spec.containers"), 0), "image");
}

static void check_command(const Config *config, const json_t *job, const Plan *plan, Faults *faults) {
    const PlanReplica *replica = plan->replicas.items;
    if (plan->replicas.count > 1 || replica->containers.count > 1 || replica->init.count || plan->files.count ||
        !image_of(job)) {
        faults_error(faults, "", "the pai-dlc runner takes a PAI-DLC job, or one command with an image");
        return;
    }
    if (!doc_text(config->document, "paiDlc.workspaceId") || !doc_text(config->document, "paiDlc.ecsSpec"))
        faults_error(faults, "",
                     "is not a PAI-DLC job, so the configuration needs paiDlc.workspaceId and paiDlc.ecsSpec");
    if (replica->resources.gpus > 0 || replica->resources.cpu > 0 || replica->resources.memory)
        faults_warning(faults, "", "its resources have no effect: the configuration's paiDlc.ecsSpec decides them");
}

void dlc_submission_check(const Config *config, const json_t *job, const Plan *plan, Faults *faults) {
    Error error;
    AUTO_FREE char *endpoint = dlc_endpoint(config, &error);
    if (!endpoint)
        faults_error(faults, "", "%s", error.message);
    if (!dlc_check_credentials(&error))
        faults_error(faults, "", "%s", error.message);
    if (!is_native(job))
        check_command(config, job, plan, faults);
}

// The shell stays, to print the exit code, so it has to pass a stop on.
static char *user_command(const PlanProcess *process) {
    Buffer script = {0};
    AUTO_FREE char *folder = process->working_folder ? text_shell_quote(process->working_folder) : NULL;
    if (folder)
        buffer_format(&script, "cd %s || exit\n", folder);
    buffer_add(&script, "trap 'kill $!; wait $!; exit 143' TERM\n");
    array_each (word, &process->argv) {
        AUTO_FREE char *quoted = text_shell_quote(*word);
        buffer_format(&script, "%s ", quoted);
    }
    buffer_add(&script, "&\nwait $! || { code=$?; echo \"" EXIT_NOTICE "$code\"; exit $code; }");
    return buffer_detach(&script);
}

static json_t *command_properties(const Config *config, const Run *run, const json_t *common) {
    Plan *plan =
        plan_bind(run->plan,
                  &(PlanBindings){.addresses = CHOICES("127.0.0.1"), .ports = CHOICES("23456"), .environment = common});
    const PlanProcess *process = plan_primary(plan);
    AUTO_FREE char *command = user_command(process);
    json_t *variables = json_object();
    array_each (variable, &process->environment)
        json_object_set_new(variables, variable->name, doc_string(variable->value));
    plan_free(plan);
    return json_pack("{ss ss ss so so s[{ss si ss ss}]}", "DisplayName", "trimpot", "JobType", "PyTorchJob",
                     "WorkspaceId", doc_text(config->document, "paiDlc.workspaceId"), "UserCommand",
                     doc_string(command), "Envs", variables, "JobSpecs", "Type", "Worker", "PodCount", 1, "Image",
                     image_of(run->job), "EcsSpec", doc_text(config->document, "paiDlc.ecsSpec"));
}

// A ROS resource's properties are CreateJob's, but for these two.
static json_t *native_properties(const json_t *job) {
    json_t *properties = json_deep_copy(doc_get(job, "Properties"));
    json_object_set_new(properties, "Envs", pai_dlc_variables(job));
    if (text_equal(doc_text(properties, "JobType"), "ElasticBatch"))
        json_object_set_new(properties, "JobType", json_string("ElasticBatchJob"));
    return properties;
}

// The cloud shares no folder with us, and a token is sent only where it can be used.
static json_t *common_variables(const Config *config, const Run *run) {
    json_t *variables = json_deep_copy(run->environment);
    json_object_del(variables, "TRIMPOT_TRIAL_DIR");
    json_object_del(variables, "TRIMPOT_PARENT_DIR");
    for (const char *const *name =
             CHOICES("TRIMPOT_URL", "TRIMPOT_TOKEN", KATIB_PROXY_VARIABLE, KATIB_NO_PROXY_VARIABLE);
         *name && !config->public_url; name++)
        json_object_del(variables, *name);
    return variables;
}

json_t *dlc_submission(const Config *config, const Run *run, Error *error) {
    AUTO_FAULTS Faults faults = {0};
    bool native = is_native(run->job);
    if (!native)
        check_command(config, run->job, run->plan, &faults);
    if (!faults_pass(&faults, error))
        return NULL;
    json_auto_t *common = common_variables(config, run);
    json_auto_t *body = native ? native_properties(run->job) : command_properties(config, run, common);
    json_object_update_missing(doc_get(body, "Envs"), common);
    json_object_set_new(body, "DisplayName",
                        json_sprintf("%.*s.%s.%d.%.8s", LONGEST_OWN_NAME, doc_text(body, "DisplayName"), run->trial,
                                     run->attempt, run->trial_uid));
    size_t size = json_dumpb(body, NULL, 0, JSON_COMPACT);
    if (size <= LARGEST_BODY)
        return TAKE(body);
    error_fill(error, ERROR_TOO_LARGE, "", "the job has %zu bytes, and PAI-DLC takes at most %d", size, LARGEST_BODY);
    return NULL;
}

Micros dlc_submission_deadline(const Run *run) {
    return is_native(run->job) && !doc_get(run->template, "activeDeadlineSeconds") ? 0 : launch_deadline(run);
}

int dlc_submission_exit_code(const Run *run, const char *log_tail) {
    const char *line = log_tail && !is_native(run->job) ? strrchr(log_tail, '\n') ?: log_tail : "";
    const char *notice = strstr(line, EXIT_NOTICE);
    return notice ? atoi(notice + strlen(EXIT_NOTICE)) : -1;
}
