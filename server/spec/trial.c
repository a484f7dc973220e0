#include "server/spec/trial.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/collectors/collection.h"
#include "server/collectors/collector.h"
#include "server/spec/parameters.h"
#include "server/spec/variables.h"
#include "trialgen/render.h"

#define COLLECTOR "spec.metricsCollectorSpec"

// Admission applied the configured limits. These only bound a ConfigMap that has been edited since.
static const DocLimits rendering_limits = {.bytes = 64 << 20, .depth = 256, .nodes = 2000000};

static bool is_written_as_float(const ExperimentSpec *spec, size_t position) {
    const json_t *parameter = json_array_get(doc_get(spec->manifest, "spec.parameters"), position);
    for (const char *const *key = (const char *const[]){"min", "max", "step", NULL}; *key; key++)
        if (strpbrk(doc_text(doc_get(parameter, "feasibleSpace"), *key) ?: "", ".eE"))
            return true;
    return false;
}

// A job gets a whole double as 2.0, since Hydra and YAML take 2 for an integer. A range that is written in whole
// numbers keeps them, since its program may read them with int(); so does Hyperband's resource, as in Katib.
static json_t *spell_for_job(const ExperimentSpec *spec, json_t *assignment) {
    const char *name = doc_text(assignment, "name"), *text = doc_text(assignment, "value");
    int64_t whole;
    ptrdiff_t position = text && number_parse_integer(text, &whole) ? space_find(&spec->space, name) : -1;
    if (position < 0 || spec->space.parameters[position].type != PARAMETER_DOUBLE ||
        !is_written_as_float(spec, position) ||
        text_equal(name, settings_text(&spec->problem.settings, "resource_name")))
        return json_incref(assignment);
    return json_pack("{s:s, s:s+}", "name", name, "value", text, ".0");
}

json_t *trial_render(const ExperimentSpec *spec, const char *trial, int64_t seed, const json_t *assignments,
                     const char *config_map_text, Error *error) {
    const json_t *template = doc_get(spec->manifest, "spec.trialTemplate");
    if (!template) {
        error_fill(error, ERROR_INVALID, "spec.trialTemplate", "the experiment has no template, so trials have no job");
        return NULL;
    }
    json_auto_t *complete = json_array(); // a conditional parameter is inactive unless it is assigned
    for (size_t i = 0; i < spec->space.count; i++)
        if (spec->space.parameters[i].when_count)
            json_array_append_new(complete, json_pack("{s:s, s:n}", "name", spec->space.parameters[i].name, "value"));
    for (size_t i = 0; i < json_array_size(assignments); i++)
        json_array_append_new(complete, spell_for_job(spec, json_array_get(assignments, i)));
    return render_job(template,
                      &(RenderInput){trial, spec->namespace, complete, config_map_text, rendering_limits, seed}, error);
}

static void place_checkpoints(TrialLaunch *launch, const ExperimentSpec *spec, const char *trial_folder,
                              Faults *faults) {
    const char *path = settings_text(&spec->problem.settings, "suggestion_trial_dir");
    if (!path || !(search_capabilities(spec->problem.algorithm) & SAMPLER_CHECKPOINT_FOLDER))
        return;
    if (spec->runner->output_only)
        faults_error(faults, "spec.algorithm.algorithmName", "copies checkpoints, which the %s runner cannot reach",
                     spec->runner->name);
    if (!spec->runner->shares_files) { // the runner mounts the folder at the path
        launch->checkpoint_folder = text_format("%s/%s", trial_folder, path + strspn(path, "/"));
        return;
    }
    launch->checkpoint_folder = render_private_path(launch->plan, path, false, trial_folder)
                                    ?: render_mount_private_path(launch->plan, path, true, trial_folder);
    if (launch->checkpoint_folder)
        return;
    launch->checkpoint_folder = render_private_path(launch->plan, path + strspn(path, "/"), false, trial_folder);
    faults_warning(faults, "spec.algorithm.algorithmSettings",
                   "the template never mentions %s; trials inherit only the checkpoints in $TRIMPOT_TRIAL_DIR%s", path,
                   path);
}

static char *private_metrics_path(Plan *plan, const json_t *collector, const char *trial_folder) {
    const char *path = doc_text(collector, "source.fileSystemPath.path");
    bool is_folder = text_equal(doc_text(collector, "source.fileSystemPath.kind"), "Directory");
    return render_private_path(plan, path, true, trial_folder)
               ?: render_mount_private_path(plan, path, is_folder, trial_folder);
}

static void place_metrics_file(TrialLaunch *launch, const json_t *collector, const char *trial_folder, Faults *faults) {
    const char *path = doc_text(collector, "source.fileSystemPath.path");
    launch->metrics_path = private_metrics_path(launch->plan, collector, trial_folder);
    if (launch->metrics_path)
        return;
    launch->metrics_path = text_copy(path);
    launch->exclusive = text_copy(path);
    faults_warning(faults, COLLECTOR ".source.fileSystemPath.path",
                   "the template never mentions %s, so it is read in place and trials run one at a time; pass the path "
                   "in an argument or a variable to give each trial its own",
                   path);
}

static void place_metrics_port(TrialLaunch *launch, int port, Faults *faults) {
    if (render_private_port(launch->plan, port))
        return;
    launch->exclusive = text_format("port %d", port);
    faults_warning(faults, COLLECTOR ".source.httpGet.port",
                   "the template mentions neither port %d nor TRIMPOT_METRICS_PORT, so trials run one at a time; pass "
                   "the port in an argument or a variable to give each trial its own",
                   port);
}

void trial_make_private(TrialLaunch *launch, const ExperimentSpec *spec, const char *trial_folder, Faults *faults) {
    launch->primary_log = text_copy(launch->plan ? plan_primary(launch->plan)->log : "main");
    if (!launch->plan || spec->runner->hands_out)
        return;
    if (!spec->runner->shares_files) {
        place_checkpoints(launch, spec, trial_folder, faults);
        return;
    }
    const json_t *collector = doc_get(spec->manifest, COLLECTOR);
    const CollectorType *type = collector_find(collector);
    MetricSource source = type ? type->source : SOURCE_API;
    const char *path = doc_text(collector, "source.fileSystemPath.path");
    if (render_name_objective(launch->plan, spec->metric_names[0]) &&
        (source != SOURCE_LOG || json_array_size(doc_get(collector, "source.filter.metricsFormat")) ||
         text_index(doc_text(collector, "source.filter.style"), collector_style_names) > 0))
        faults_warning(faults, COLLECTOR,
                       "what perform returns is printed as name=value, so it takes the StdOut collector, with no "
                       "filter, to read it");
    bool custom = source == SOURCE_CONTAINER;
    if (custom) {
        AUTO_FAULTS Faults found = {0};
        render_add_collector(launch->plan, doc_get(collector, "collector.customCollector"), &found);
        faults_merge(faults, COLLECTOR ".collector.customCollector", &found);
    }
    place_checkpoints(launch, spec, trial_folder, faults);
    if (path && custom)
        launch->metrics_path = private_metrics_path(launch->plan, collector, trial_folder);
    else if (path && source == SOURCE_FILES)
        place_metrics_file(launch, collector, trial_folder, faults);
    else if (source == SOURCE_ENDPOINT)
        place_metrics_port(launch, (int)doc_integer(collector, "source.httpGet.port", 0), faults);
    if (trial_sends_metrics(spec))
        render_adapt_katib_sdk(launch->plan, getenv("PYTHONPATH"));
}

bool trial_lower(TrialLaunch *launch, const ExperimentSpec *spec, const Config *config, const json_t *job,
                 const char *trial_folder, Error *error) {
    AUTO_FAULTS Faults faults = {0};
    *launch = (TrialLaunch){kind_lower(job, doc_get(spec->manifest, "spec.trialTemplate"), config->document, &faults)};
    trial_make_private(launch, spec, trial_folder, &faults);
    if (!spec->runner->needs_plan)
        return true; // the cluster judges the job
    if (launch->plan && !kind_is(job, spec->runner->native_kind))
        faults_merge(&faults, "", &launch->plan->gaps);
    else if (!launch->plan && !faults.errors)
        faults_error(&faults, "kind", "only a cluster can run this kind of job; use runner: kubernetes");
    if (faults_pass(&faults, error))
        return true;
    trial_launch_free(launch);
    return false;
}

void trial_launch_free(TrialLaunch *launch) {
    if (launch->plan)
        plan_free(launch->plan);
    free(launch->primary_log);
    free(launch->metrics_path);
    free(launch->checkpoint_folder);
    free(launch->exclusive);
    *launch = (TrialLaunch){0};
}
