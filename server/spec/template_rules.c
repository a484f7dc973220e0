// The rules of spec.trialTemplate. Whatever would fail every trial should fail the submission, so two sample trials,
// at the two ends of the space, go the whole way from the template to the runner's own check.
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/spec/checks.h"
#include "server/spec/points.h"
#include "server/spec/trial.h"
#include "trialgen/render.h"

#define TEMPLATE "spec.trialTemplate"
#define COLLECTOR_KIND "spec.metricsCollectorSpec.collector.kind"

static const char sample_folder[] = "/trial";

static int count_sources(const json_t *template) {
    return (doc_get(template, "command") != NULL) + (doc_get(template, "trialSpec") != NULL) +
           (doc_get(template, "configMap") != NULL);
}

static void check_source(Check *check, json_t *template) {
    bool short_form = doc_get(template, "command");
    int sources = count_sources(template);
    if (sources > 1 || (!sources && check_has_shape(check, TEMPLATE)))
        faults_error(&check->rules, TEMPLATE, "needs exactly one of command, trialSpec and configMap");
    const char *const *beside = CHOICES("env", "resources", "image", "workingDir");
    for (; sources && !short_form && *beside; beside++) {
        AUTO_FREE char *field = text_format(TEMPLATE ".%s", *beside);
        if (doc_get(template, *beside))
            faults_error(&check->rules, field, "stands only beside command; otherwise it belongs inside the job");
    }
    if (!json_object_size(doc_get(template, "primaryPodLabels")))
        json_object_del(template, "primaryPodLabels");
}

static bool can_be_rendered(const Check *check, const json_t *template) {
    for (const char *const *key = CHOICES("command", "env", "trialSpec", "configMap", "trialParameters"); *key; key++) {
        AUTO_FREE char *field = text_format(TEMPLATE ".%s", *key);
        if (!check_has_shape(check, field))
            return false;
    }
    return count_sources(template) == 1;
}

static char *read_config_map(Check *check, json_t *reference) {
    if (!reference)
        return NULL;
    const Admission *admission = check->admission;
    if (!json_string_length(doc_get(reference, "configMapNamespace")))
        json_object_set(reference, "configMapNamespace", doc_get(check->manifest, "metadata.namespace"));
    const char *namespace = doc_text(reference, "configMapNamespace"), *name = doc_text(reference, "configMapName");
    const char *key = doc_text(reference, "templatePath");
    char *text =
        admission->read_config_map ? admission->read_config_map(admission->context, namespace, name, key) : NULL;
    if (!text)
        (admission->offline ? faults_warning : faults_error)(
            &check->rules, TEMPLATE ".configMap", "there is no ConfigMap %.100s/%.260s with the key \"%.260s\"%s",
            namespace, name, key,
            admission->offline ? " here, so the template is not checked" : "; create it, or add it to this file");
    return text;
}

// Offline, the runner and its configuration may not be those of the service that will run the experiment.
static void add_runner_faults(Check *check, const char *prefix, Faults *found) {
    array_each (fault, &found->list)
        fault->warning = fault->warning || check->admission->offline;
    faults_merge(&check->rules, prefix, found);
}

static void check_launch(Check *check, const ExperimentSpec *spec, const json_t *template, const json_t *job) {
    const Config *config = check->admission->config;
    AUTO_FAULTS Faults reported = {0}, private = {0}, of_job = {0}, of_template = {0};
    TrialLaunch launch = {kind_lower(job, template, config->document, &reported)};
    if (check_is_sound(check, "spec.metricsCollectorSpec"))
        trial_make_private(&launch, spec, sample_folder, &private);
    add_runner_faults(check, "", &private);
    bool runnable = launch.plan && (!launch.plan->gaps.errors || kind_is(job, spec->runner->native_kind));
    if (spec->runner->check && (runnable || !spec->runner->needs_plan))
        spec->runner->check(config, job, launch.plan, &of_job);
    render_report_faults(template, &of_job, &of_template);
    add_runner_faults(check, TEMPLATE, &of_template);
    trial_launch_free(&launch);
}

// What the runner needs beyond the job.
static void check_surroundings(Check *check, const ExperimentSpec *spec) {
    const RunnerType *runner = spec->runner;
    AUTO_FAULTS Faults of_annotations = {0};
    if (runner->check_annotations)
        runner->check_annotations(doc_get(check->manifest, "metadata.annotations"), &of_annotations);
    faults_merge(&check->rules, "metadata.annotations", &of_annotations);
    const CollectorType *type = collector_find(doc_get(check->manifest, "spec.metricsCollectorSpec"));
    if (!type)
        return;
    bool pushes = type->source == SOURCE_API || type->source == SOURCE_CONTAINER ||
                  (type->source == SOURCE_FILES && !runner->shares_files);
    if (runner->output_only && type->source != SOURCE_LOG && type->source != SOURCE_API)
        faults_error(&check->rules, COLLECTOR_KIND, "the %s runner gets only a job's output; use StdOut or Push",
                     runner->name);
    else if (pushes && !runner->on_this_host && !check->admission->config->public_url)
        faults_warning(
            &check->rules, COLLECTOR_KIND,
            "%s reports from the cluster, which finds the service only through publicUrl in its configuration",
            type->name);
}

// What a value can break, such as a count of replicas.
static void check_other_end(Check *check, const ExperimentSpec *spec, const json_t *template, RenderInput sample) {
    AUTO_FREE double *point = point_at_end(spec, true);
    json_auto_t *assignments = point_assignments(spec, point);
    sample.assignments = assignments;
    Error error;
    json_auto_t *job = render_job(template, &sample, &error);
    AUTO_FAULTS Faults of_job = {0}, of_template = {0};
    Plan *plan =
        job && spec->runner->needs_plan ? kind_lower(job, template, check->admission->config->document, &of_job) : NULL;
    if (plan)
        plan_free(plan);
    if (!job)
        faults_error(&of_template, "", "with the parameters' greatest values: %s", error.message);
    if (of_job.errors)
        render_report_faults(template, &of_job, &of_template);
    faults_merge(&check->rules, TEMPLATE, &of_template);
}

static json_t *listed_choices(const ExperimentSpec *spec) {
    json_t *choices = json_object(), *parameter;
    size_t i;
    json_array_foreach (doc_get(spec->manifest, "spec.parameters"), i, parameter)
        json_object_set(choices, doc_text(parameter, "name"), doc_get(parameter, "feasibleSpace.list"));
    return choices;
}

static void check_samples(Check *check, const ExperimentSpec *spec, json_t *template, const char *config_map_text) {
    const Admission *admission = check->admission;
    AUTO_FREE double *point = point_at_end(spec, false);
    json_auto_t *assignments = point_assignments(spec, point);
    AUTO_FREE const char **conditional = NEW_ARRAY(const char *, spec->space.count + 1);
    for (size_t i = 0, count = 0; i < spec->space.count; i++)
        if (spec->space.parameters[i].when_count)
            conditional[count++] = spec->space.parameters[i].name;
    AUTO_FREE char *trial =
        text_format("%s" SAMPLE_TRIAL_SUFFIX, check_is_sound(check, "metadata") ? spec->name : "trial");
    json_auto_t *choices = listed_choices(spec);
    RenderCheck request = {
        .sample = {trial, spec->namespace, assignments, config_map_text, admission->config->limits.document},
        .conditional = conditional,
        .choices = choices,
        .config = admission->config->document,
        .source = admission->source,
        .needs_plan = spec->runner->hands_out || spec->runner->needs_plan,
        .native_kind = spec->runner->native_kind,
        .offline = spec->runner->hands_out || admission->offline, // outside workers run the job as they see fit
    };
    AUTO_FAULTS Faults found = {0};
    json_auto_t *job = render_admit(template, &request, &found);
    if (!spec->runner->hands_out || found.errors)
        faults_merge(&check->rules, TEMPLATE, &found);
    if (job) {
        check_launch(check, spec, template, job);
        check_other_end(check, spec, template, request.sample);
    }
}

void check_template(Check *check, const ExperimentSpec *spec) {
    json_t *template = doc_get(check->manifest, TEMPLATE);
    if (!template) {
        const RunnerType *runner = runner_find(doc_text(check->manifest, "spec.runner"));
        if (runner && !runner->hands_out)
            faults_error(&check->rules, TEMPLATE, "is required, unless workers ask and tell with runner: external");
        return;
    }
    check_source(check, template);
    if (spec && !spec->runner->hands_out)
        check_surroundings(check, spec);
    if (!can_be_rendered(check, template))
        return;
    AUTO_FREE char *config_map_text = read_config_map(check, doc_get(template, "configMap"));
    if (spec)
        check_samples(check, spec, template, config_map_text);
}
