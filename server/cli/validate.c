#include "server/cli/manifest_file.h"
#include "server/cli/print.h"

static bool validate_file(const char *path, const Config *config) {
    AUTO_MANIFEST_FILE ManifestFile file;
    if (!manifest_file_load(&file, path, NULL, config))
        return false;
    bool valid = true;
    json_t *document;
    size_t i;
    json_array_foreach (file.documents, i, document) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *manifest = manifest_file_admit(&file, document, config, &faults);
        if (manifest_file_report(&file, document, &faults))
            print_line("%s: %s %s is valid", file.name, doc_text(manifest, "kind"),
                       doc_text(manifest, "metadata.name"));
        else
            valid = false;
    }
    return valid;
}

static ExitStatus validate(const Arguments *arguments) {
    AUTO_CONFIG Config *config = arguments_config(arguments);
    if (!config)
        return EXIT_USAGE;
    bool valid = true;
    array_each (path, &arguments->operands)
        valid &= validate_file(*path, config);
    return valid ? EXIT_OK : EXIT_USAGE;
}

const Subcommand validate_command = {
    .name = "validate",
    .operands = "FILE...",
    .least = 1,
    .most = ANY_NUMBER,
    .summary = "Check manifests without a service",
    .description = "Lists every fault with its line and field, and exits 2 if there is one. What only\n"
                   "a service or a cluster can supply, such as a ConfigMap that is not in the file,\n"
                   "is a warning.",
    .examples = "trimpot validate experiment.yaml\n"
                "trimpot validate --config trimpot.yaml experiments/*.yaml",
    .flags = FLAGS(&flag_filename, &flag_config),
    .run = validate,
};
