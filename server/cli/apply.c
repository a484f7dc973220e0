#include "server/cli/print.h"
#include "server/cli/submit.h"

static ExitStatus apply_documents(Client *client, const ManifestFile *file, bool experiments, SubmitOptions options) {
    ExitStatus worst = EXIT_OK;
    size_t i;
    json_t *document;
    json_array_foreach (file->documents, i, document) {
        if (manifest_is_experiment(document) != experiments)
            continue;
        Submitted submitted;
        ExitStatus status = submit_document(&submitted, client, file, document, options);
        if (status == EXIT_OK) {
            Address address = object_address(submitted.object);
            print_line("%s/%s %s%s", address.kind->word, address.name, submitted.verb,
                       options.dry_run ? " (dry run)" : "");
        }
        json_decref(submitted.object);
        worst = exit_status_worse(worst, status);
    }
    return worst;
}

static ExitStatus apply_file(Client *client, const Arguments *arguments, const char *path) {
    AUTO_MANIFEST_FILE ManifestFile file;
    if (!manifest_file_load(&file, path, arguments_value(arguments, "namespace", NULL), client->config))
        return EXIT_USAGE;
    manifest_file_annotate(&file);
    SubmitOptions options = {.replace = arguments_has(arguments, "replace"),
                             .dry_run = arguments_has(arguments, "dry-run")};
    // Experiments come last, since they refer to the rest.
    return apply_documents(client, &file, false, options) ?: apply_documents(client, &file, true, options);
}

static ExitStatus apply(const Arguments *arguments) {
    AUTO_CLIENT Client client;
    ExitStatus worst = client_open(&client, arguments, OTHERWISE_FAIL);
    if (worst != EXIT_OK)
        return worst;
    array_each (path, &arguments->operands) {
        ExitStatus status = apply_file(&client, arguments, *path);
        worst = exit_status_worse(worst, status);
    }
    if (worst == EXIT_OK && !client.remote && !client.endpoint.tls_url)
        print_note(
            "This service is built into a `trimpot run` and ends with it; `trimpot serve` then continues the work.");
    return worst;
}

const Subcommand apply_command = {
    .name = "apply",
    .operands = "FILE...",
    .least = 1,
    .most = ANY_NUMBER,
    .summary = "Create or edit experiments, ConfigMaps and Secrets",
    .description = "Returns at once; `trimpot wait` waits. Local trials run in the manifest's folder,\n"
                   "with your PATH. An existing experiment is edited and goes on from its earlier\n"
                   "trials; what changed, and what that means for them, goes to standard error.",
    .examples = "trimpot apply -f experiment.yaml",
    .flags =
        FLAGS(&flag_filename, &flag_replace, &(Flag){"dry-run", 0, NULL, "Have the service check, and store nothing"},
              &flag_namespace, &flag_data),
    .run = apply,
};
