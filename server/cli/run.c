#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/advise.h"
#include "server/cli/notifications.h"
#include "server/cli/print.h"
#include "server/cli/signals.h"
#include "server/cli/submit.h"
#include "server/cli/summary.h"
#include "server/cli/supervise.h"
#include "server/runners/runner.h"

enum { LINGER_MILLISECONDS = 1500 };

typedef struct {
    const Arguments *arguments;
    Client *client;
    const ManifestFile *file;
    int signals;
    bool announced, told_of_image, interrupted;
} Session;

// Before a built-in service starts, so that a bad manifest leaves no data folder behind. The service gives the
// warnings.
static bool admit_all(const ManifestFile *file, const Config *config) {
    bool ok = true;
    size_t i;
    json_t *document;
    json_array_foreach (file->documents, i, document) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *admitted = manifest_file_admit(file, document, config, &faults);
        if (!admitted)
            ok &= manifest_file_report(file, document, &faults);
    }
    return ok;
}

static ExitStatus find_service(Client *client, const ManifestFile *file) {
    Error error;
    bool found = client_connect(client, &error);
    client->otherwise = OTHERWISE_HOST;
    if (found)
        return EXIT_OK;
    if (error.code == ERROR_NOT_FOUND && !admit_all(file, client->config))
        return EXIT_USAGE;
    return error.code == ERROR_NOT_FOUND && client_connect(client, &error) ? EXIT_OK : print_failure(&error);
}

static bool names_an_image(Client *client, const json_t *experiment) {
    const json_t *template = doc_get(experiment, "spec.trialTemplate"), *kept = doc_get(template, "configMap");
    Address address = {&kind_config_map, doc_text(kept, "configMapNamespace"), doc_text(kept, "configMapName")};
    json_auto_t *config_map = kept ? object_get(client, address, &(Error){0}) : NULL;
    const char *text = json_string_value(json_object_get(doc_get(config_map, "data"), doc_text(kept, "templatePath")));
    AUTO_FREE char *json = doc_to_json(template);
    return text ? strcasestr(text, "image:") : strcasestr(json, "\"image\":");
}

// With no capabilities for a runner that only a newer service has.
static RunnerType runner_of(const json_t *experiment) {
    const RunnerType *runner = runner_find(doc_text(experiment, "spec.runner"));
    return runner ? *runner : (RunnerType){0};
}

static void announce(Session *session, const Submitted *submitted) {
    const json_t *experiment = submitted->object;
    const char *name = doc_text(experiment, "metadata.name");
    bool is_new = text_equal(submitted->verb, "created") || text_equal(submitted->verb, "replaced");
    if (!is_new && object_is_finished(experiment)) {
        print_note("The experiment \"%s\" has finished. Raise its limits to go on, or add --replace to start over.",
                   name);
        return;
    }
    print_note("%s the experiment \"%s\": %s %s with %s.", is_new ? "Starting" : "Continuing", name,
               doc_text(experiment, "spec.objective.type"), doc_text(experiment, "spec.objective.objectiveMetricName"),
               doc_text(experiment, "spec.algorithm.algorithmName"));
    if (!session->announced)
        supervise_announce(session->client);
    session->announced = true;
    if (!session->told_of_image && runner_of(experiment).on_this_host &&
        !json_is_true(doc_get(experiment, "spec.trialTemplate.container")) &&
        names_an_image(session->client, experiment)) {
        print_note("Trials run as processes on this host, so the template's image is not used. "
                   "Set spec.trialTemplate.container: true to run in it.");
        session->told_of_image = true;
    }
}

static ExitStatus conclude(const Session *session, const json_t *experiment) {
    const char *format = arguments_value(session->arguments, "output", NULL);
    // Without a best trial it is no success, but the user still has to learn which limit ended it.
    if (text_equal(object_state(experiment), "Succeeded")) {
        const char *message = doc_text(object_condition(experiment), "message") ?: "";
        AUTO_FREE char *plain = text_replace(message, "has succeeded", "has ended");
        print_note("%s.", experiment_best_trial(experiment) ? message : plain);
    }
    if (format)
        print_document(experiment, format);
    else
        summary_print_best(experiment);
    fflush(stdout);
    long long revision = doc_integer(experiment, "status.revision", 1),
              of_best = doc_integer(experiment, "status.bestRevision", revision);
    if (of_best < revision)
        print_note("The best trial ran under revision %lld; this manifest is revision %lld.", of_best, revision);
    if (object_is_finished(experiment))
        advise_in_passing(session->client, experiment);
    if (object_is_finished(experiment))
        return summary_judge(experiment);
    print_note("The experiment is suspended. Run the same command%s to continue it.",
               arguments_has(session->arguments, "replace") ? ", without --replace," : "");
    return EXIT_FAILED;
}

static ExitStatus run_document(Session *session, json_t *document) {
    Submitted submitted;
    SubmitOptions options = {.replace = arguments_has(session->arguments, "replace"), .resume = true, .must_run = true};
    ExitStatus status = submit_document(&submitted, session->client, session->file, document, options);
    json_auto_t *stored = submitted.object;
    if (status != EXIT_OK || !manifest_is_experiment(document))
        return status;
    announce(session, &submitted);
    Error error;
    json_auto_t *experiment = supervise(session->client, stored, session->signals, &session->interrupted, &error);
    status = experiment ? conclude(session, experiment) : print_failure(&error);
    notifications_await(session->client, experiment, session->signals);
    // Outside workers have yet to hear that it is over, and a deleted experiment's files have yet to go.
    bool has_workers = runner_of(experiment).hands_out && object_is_finished(experiment);
    if (session->client->service && (has_workers || !experiment)) {
        fflush(stdout);
        poll(&(struct pollfd){.fd = session->signals, .events = POLLIN}, 1, LINGER_MILLISECONDS);
    }
    return status;
}

// Experiments come last, since they refer to the rest, and one after another, so that each can learn from the last.
static ExitStatus run_all(Session *session) {
    ExitStatus worst = EXIT_OK;
    for (int experiments = 0; experiments < 2 && worst == EXIT_OK; experiments++) {
        size_t i;
        json_t *document;
        json_array_foreach (session->file->documents, i, document) {
            if (manifest_is_experiment(document) != experiments)
                continue;
            ExitStatus status = session->interrupted ? EXIT_FAILED : run_document(session, document);
            worst = exit_status_worse(worst, status);
        }
    }
    return worst;
}

static bool has_experiment(const ManifestFile *file) {
    size_t i;
    json_t *document;
    json_array_foreach (file->documents, i, document)
        if (manifest_is_experiment(document))
            return true;
    return false;
}

static ExitStatus run(const Arguments *arguments) {
    AUTO_CLIENT Client client;
    AUTO_MANIFEST_FILE ManifestFile file = {0};
    if (!client_init(&client, arguments, OTHERWISE_FAIL) ||
        !manifest_file_load(&file, arguments->operands.items[0], arguments_value(arguments, "namespace", NULL),
                            client.config))
        return EXIT_USAGE;
    if (!has_experiment(&file))
        return arguments_refuse(arguments, "%s holds no Experiment", file.name);
    manifest_file_annotate(&file);
    Session session = {arguments, &client, &file, signals_catch()};
    ExitStatus status = find_service(&client, &file);
    if (status != EXIT_OK)
        return status;
    if (!client.service && arguments_has(arguments, "config"))
        print_note("The service that is already running keeps its own configuration.");
    return run_all(&session);
}

const Subcommand run_command = {
    .name = "run",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "Run an experiment to its end, and print the best trial",
    .description = "Uses the service that is running, or else a built-in one. Progress goes to\n"
                   "standard error. Ctrl-C starts no more trials and lets the running ones finish;\n"
                   "a second one stops them. The same command continues the experiment, with any\n"
                   "changes to the manifest. Several experiments run one after another.",
    .examples = "trimpot run experiment.yaml\n"
                "trimpot run experiment.yaml -o json > result.json",
    .flags = FLAGS(&(Flag){"output", 'o', "json|yaml", "Print the final Experiment instead"}, &flag_replace,
                   &flag_filename, &flag_namespace, &flag_config, &flag_data),
    .run = run,
};
