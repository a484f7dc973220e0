#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"
#include "server/spec/points.h"
#include "trialgen/kind.h"

// What the trial got as TRIMPOT_PARAMETERS; NULL for an architecture search, whose assignments are not a point.
static json_t *typed_parameters(json_t *experiment, const json_t *trial) {
    Error error;
    AUTO_SPEC ExperimentSpec *spec = spec_load(experiment, 0, &error);
    if (!spec)
        return NULL;
    json_auto_t *values = json_object();
    size_t i;
    json_t *assignment;
    json_array_foreach (doc_get(trial, "spec.parameterAssignments"), i, assignment)
        json_object_set(values, doc_text(assignment, "name"), doc_get(assignment, "value"));
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count + 1);
    return point_read(spec, values, point, &error) ? point_parameters(spec, point) : NULL;
}

static bool export_best(Client *client, json_t *experiment, const char *format, Error *error) {
    Address address = object_address(experiment);
    const char *best = experiment_best_trial(experiment);
    if (!best)
        return error_set(error, ERROR_NOT_FOUND, "the experiment \"%s\" has no best trial; `trimpot get %s` shows why",
                         address.name, address.name);
    json_auto_t *trial = object_get(client, (Address){&kind_trial, address.namespace, best}, error);
    if (!trial)
        return false;
    const json_t *job = doc_get(trial, "spec.runSpec");
    json_auto_t *parameters = typed_parameters(experiment, trial);
    if (!job && !parameters)
        return error_set(error, ERROR_NOT_FOUND, "the best trial has no job; see `trimpot get %s -o yaml`", best);
    if (!object_is_finished(experiment))
        print_note("The experiment has not finished; this is its best trial so far.");
    json_auto_t *native = job ? kind_native(job, parameters) : json_incref(parameters);
    print_document(native, format);
    return true;
}

static ExitStatus export_one(Client *client, const Arguments *arguments, json_t *experiment) {
    bool best = arguments_has(arguments, "best");
    const char *format =
        arguments_value(arguments, "output", arguments_value(arguments, "format", best ? "yaml" : "csv"));
    if (text_equal(format, best ? "csv" : "yaml"))
        return arguments_refuse(arguments, best ? "--best prints yaml or json" : "trials are exported as csv or json");
    Error error;
    AUTO_FREE char *query = text_format("/export?format=%s", format);
    AUTO_FREE char *path = address_path(object_address(experiment), query);
    bool ok = best ? export_best(client, experiment, format, &error) : request_show(client, path, &error);
    return ok ? EXIT_OK : print_failure(&error);
}

static ExitStatus export(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_READ, KINDS(&kind_experiment), export_one);
}

const Subcommand export_command = {
    .name = "export",
    .operands = "EXPERIMENT",
    .most = 2,
    .summary = "Print the results, or the best trial's job",
    .description = "A row for each trial: name, state, times, param.NAME and metric.NAME. With --best,\n"
                   "the winning job in its own format, or its parameters if workers ran the trials.\n"
                   "With no service running, this reads the data folder.",
    .examples = "trimpot export digits > digits.csv\ntrimpot export digits --best > job.yaml",
    .flags = FLAGS(&(Flag){"best", 0, NULL, "The best trial's job, ready to deploy"},
                   &(Flag){"output", 'o', "csv|json|yaml", "Default csv, or yaml with --best"},
                   &(Flag){"format", 0, "csv|json|yaml", "The same as --output"}, &flag_filename, &flag_namespace,
                   &flag_data),
    .run = export,
};
