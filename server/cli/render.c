#include <math.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/manifest_file.h"
#include "server/cli/print.h"
#include "server/spec/parameters.h"
#include "server/spec/points.h"
#include "server/spec/trial.h"
#include "server/spec/variables.h"
#include "trialgen/kind.h"

static double typical_value(const Parameter *parameter) {
    if (parameter->choices)
        return 0;
    bool log_scale =
        parameter->distribution == DISTRIBUTION_LOG_UNIFORM || parameter->distribution == DISTRIBUTION_LOG_NORMAL;
    double middle = log_scale ? sqrt(parameter->min) * sqrt(parameter->max) : parameter->min / 2 + parameter->max / 2;
    AUTO_FREE char *rounded = text_format("%.12g", middle); // 0.02, not 0.020000000000000004
    return parameter_snap(parameter, strtod(rounded, NULL));
}

// {NAME: VALUE} of the --set flags.
static bool choose_point(const ExperimentSpec *spec, json_t *given, double *point, Error *error) {
    const Space *space = &spec->space;
    for (size_t i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        const char *text = json_string_value(json_object_get(given, parameter->name));
        point[i] = typical_value(parameter);
        if (text && !parameter_read(parameter, text, &point[i], error))
            return false;
    }
    for (size_t i = 0; i < space->count; i++)
        if (!space_is_active(space, point, i))
            point[i] = NAN;
    if (!json_object_size(given))
        return true;
    // Read again as a whole, which refuses unknown and inactive names.
    json_auto_t *values = point_parameters(spec, point);
    json_object_update(values, given);
    return point_read(spec, values, point, error);
}

static json_t *render_job_of(const ManifestFile *file, const ExperimentSpec *spec, const char *trial,
                             const double *point, Error *error) {
    const json_t *source = doc_get(spec->manifest, "spec.trialTemplate.configMap");
    AUTO_FREE char *text =
        source ? manifest_file_config_map((void *)file, doc_text(source, "configMapNamespace"),
                                          doc_text(source, "configMapName"), doc_text(source, "templatePath"))
               : NULL;
    if (source && !text) {
        error_fill(error, ERROR_INVALID, "spec.trialTemplate.configMap",
                   "add the ConfigMap %s/%s to this file, after a line ---", doc_text(source, "configMapNamespace"),
                   doc_text(source, "configMapName"));
        return NULL;
    }
    json_auto_t *assignments = point_assignments(spec, point);
    return trial_render(spec, trial, trial_seed(spec, 0), assignments, text, error);
}

// A plan with gaps is shown too; admission has warned about them.
static json_t *describe_plan(const ExperimentSpec *spec, const Config *config, const json_t *job, Error *error) {
    AUTO_FAULTS Faults faults = {0}, warned = {0};
    TrialLaunch launch = {kind_lower(job, doc_get(spec->manifest, "spec.trialTemplate"), config->document, &faults)};
    if (!launch.plan) {
        if (faults_pass(&faults, error))
            error_fill(error, ERROR_INVALID, "", "only a cluster can run this kind of job, so it has no plan");
        return NULL;
    }
    trial_make_private(&launch, spec, "<trial folder>", &warned);
    json_t *description = plan_to_json(launch.plan);
    trial_launch_free(&launch);
    return description;
}

static json_t *render_manifest(const Arguments *arguments, const ManifestFile *file, json_t *manifest,
                               const Config *config, Error *error) {
    json_auto_t *given = arguments_assignments(arguments, "set", error);
    AUTO_SPEC ExperimentSpec *spec = given ? spec_load(manifest, 0, error) : NULL;
    if (!spec)
        return NULL;
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    AUTO_FREE char *trial = text_format("%s" SAMPLE_TRIAL_SUFFIX, spec->name);
    json_auto_t *job = choose_point(spec, given, point, error) ? render_job_of(file, spec, trial, point, error) : NULL;
    if (!job)
        return NULL;
    if (arguments_has(arguments, "plan"))
        return describe_plan(spec, config, job, error);
    json_auto_t *parameters = point_parameters(spec, point);
    return kind_native(job, parameters);
}

static ExitStatus render(const Arguments *arguments) {
    AUTO_CONFIG Config *config = arguments_config(arguments);
    AUTO_MANIFEST_FILE ManifestFile file = {0};
    if (!config || !manifest_file_load(&file, arguments->operands.items[0], NULL, config))
        return EXIT_USAGE;
    const char *format = arguments_value(arguments, "output", "yaml");
    json_t *document;
    size_t i, printed = 0;
    json_array_foreach (file.documents, i, document) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *manifest = manifest_file_admit(&file, document, config, &faults);
        if (!manifest_file_report(&file, document, &faults))
            return EXIT_USAGE;
        if (!manifest_is_experiment(document))
            continue;
        Error error;
        json_auto_t *result = render_manifest(arguments, &file, manifest, config, &error);
        if (!result) {
            print_failure(&error);
            return EXIT_USAGE;
        }
        if (printed++ && text_equal(format, "yaml"))
            print_line("---");
        print_document(result, format);
    }
    return printed ? EXIT_OK : arguments_refuse(arguments, "%s holds no Experiment", file.name);
}

const Subcommand render_command = {
    .name = "render",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "Print the job that one trial would get",
    .description = "Needs no service, and runs nothing. A parameter that --set does not name takes\n"
                   "the middle of its range, or the first entry of its list.",
    .examples = "trimpot render experiment.yaml --set lr=0.01 --set optimizer=adam\n"
                "trimpot render experiment.yaml --plan",
    .flags = FLAGS(&(Flag){"set", 0, "NAME=VALUE", "A parameter's value; may be repeated"},
                   &(Flag){"plan", 0, NULL, "Print the processes that the job becomes"},
                   &(Flag){"output", 'o', "json|yaml", "The format (default yaml)"}, &flag_filename, &flag_config),
    .run = render,
};
