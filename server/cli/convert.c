#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/cli/manifest_file.h"
#include "server/cli/print.h"
#include "server/cli/sweep/sweep.h"

static json_t *read_sweeps(const char *path, DocLimits limits, SourceMap **source, Error *error) {
    AUTO_BUFFER Buffer text = {.limit = limits.bytes};
    if (!(text_equal(path, "-") ? file_read_open(STDIN_FILENO, "<stdin>", &text, error)
                                : file_read(path, &text, error)))
        return NULL;
    json_auto_t *documents = doc_parse_all(buffer_text(&text), text.length, limits, source, error);
    if (documents && json_array_size(documents) != 1) {
        error_fill(error, ERROR_INVALID, "", "must hold one sweep, and holds %zu", json_array_size(documents));
        return NULL;
    }
    return json_incref(documents);
}

// What only our own rules can find, such as a grid over a continuous range.
static void check_result(const json_t *experiment, const Config *config, Faults *faults) {
    AUTO_FAULTS Faults found = {0};
    json_decref(manifest_file_admit(&(ManifestFile){0}, experiment, config, &found));
    array_each (fault, &found.list) {
        const char *index = text_starts_with(fault->field, "spec.parameters[") ? strchr(fault->field, '[') + 1 : NULL;
        const json_t *parameter =
            index ? json_array_get(doc_get(experiment, "spec.parameters"), strtoul(index, NULL, 10)) : NULL;
        AUTO_FREE char *field = parameter ? text_format("parameters.%s", doc_text(parameter, "name")) : NULL;
        (fault->warning ? faults_warning : faults_error)(faults, field ?: fault->field, "%s", fault->message);
    }
}

static ExitStatus convert(const Arguments *arguments) {
    AUTO_CONFIG Config *config = arguments_config(arguments);
    if (!config)
        return EXIT_USAGE;
    const char *path = arguments->operands.items[0];
    AUTO_FREE char *stem = text_slice(basename(path), strcspn(basename(path), "."));
    AUTO_FAULTS Faults faults = {0};
    SourceMap *source = NULL;
    Error error;
    json_auto_t *documents = read_sweeps(path, config->limits.document, &source, &error);
    json_auto_t *experiment = documents ? sweep_convert(json_array_get(documents, 0), stem, source, &faults) : NULL;
    if (experiment)
        check_result(experiment, config, &faults);
    if (documents) {
        source_locate(source, json_array_get(documents, 0), &faults, 0);
    } else {
        faults_error(&faults, error.field, "%s", error.message);
        faults.list.items[0].line = error.line;
    }
    source_free(source);
    print_faults(text_equal(path, "-") ? "<stdin>" : path, &faults);
    if (faults.errors)
        return EXIT_USAGE;
    print_line("# wandb.log() is not read: a trial prints NAME=VALUE for its metric, or calls trimpot.report().\n"
               "# trimpot.params() takes the place of wandb.config.");
    print_document(experiment, "yaml");
    return EXIT_OK;
}

const Subcommand convert_command = {
    .name = "convert",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "Print the manifest for a Weights & Biases sweep file",
    .description = "What has no equivalent is a warning on standard error. Needs no service.",
    .examples = "trimpot convert sweep.yaml > experiment.yaml",
    .flags = FLAGS(&flag_filename, &flag_config),
    .run = convert,
};
