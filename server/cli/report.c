#include <string.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "base/number.h"
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

static const Micros DEFAULT_PATIENCE = 3600 * SECOND, FIRST_PAUSE = 50 * MILLISECOND, LONGEST_PAUSE = 2 * SECOND;

static bool read_report(json_t *body, const Arguments *arguments, Error *error) {
    json_t *metrics = doc_ensure_object(body, "metrics");
    array_each (operand, &arguments->operands) {
        const char *equals = strrchr(*operand, '=');
        AUTO_FREE char *raw_name = text_slice(*operand, equals ? equals - *operand : 0);
        json_auto_t *name = doc_string(raw_name);
        double value;
        if (!*raw_name || !number_parse(equals + 1, &value))
            return error_set(error, ERROR_INVALID, "expected NAME=NUMBER, such as loss=0.25, not \"%s\"", *operand);
        json_object_set_new(metrics, json_string_value(name), doc_number(value));
    }
    int64_t step = -1;
    if (!arguments_integer(arguments, "step", 0, &step, error))
        return false;
    if (step >= 0)
        json_object_set_new(body, "step", json_integer(step));
    return true;
}

// The key makes a report count once, also if the service died between storing it and answering.
static json_t *send_patiently(Client *client, Address trial, const json_t *body, Micros patience, Error *error) {
    uuid_t random;
    char key[UUID_STR_LEN];
    uuid_generate_random(random);
    uuid_unparse(random, key);
    AUTO_FREE char *path = address_path(trial, "/metrics");
    AUTO_FREE char *text = doc_to_json(body);
    Micros deadline = clock_steady() + patience;
    for (Micros pause = FIRST_PAUSE;; pause = pause * 2 < LONGEST_PAUSE ? pause * 2 : LONGEST_PAUSE) {
        json_t *reply = request_json(client, &(Request){"POST", path, text, .idempotency_key = key}, error);
        if (reply || (error->code != ERROR_UNAVAILABLE && error->code != ERROR_NO_SPACE) || clock_steady() >= deadline)
            return reply;
        if (pause == FIRST_PAUSE)
            print_note("trimpot: %s; trying again for up to %s", error->message, clock_duration_text(patience).text);
        usleep(pause);
    }
}

static ExitStatus report(const Arguments *arguments) {
    json_auto_t *body = json_object();
    Micros patience = DEFAULT_PATIENCE;
    Error error;
    if (!read_report(body, arguments, &error) || !arguments_duration(arguments, "timeout", &patience, &error))
        return print_failure(&error);
    Address trial = {&kind_trial, targets_namespace(arguments),
                     arguments_value(arguments, "trial", getenv("TRIMPOT_TRIAL"))};
    if (!trial.name || !*trial.name) {
        print_note("trimpot: nothing was reported, since this is not a trial; --trial names one");
        return EXIT_OK;
    }
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, OTHERWISE_FAIL);
    if (status != EXIT_OK)
        return status;
    json_auto_t *reply = send_patiently(&client, trial, body, patience, &error);
    if (!reply)
        return print_failure(&error);
    size_t i;
    json_t *name;
    json_array_foreach (doc_get(reply, "ignored"), i, name)
        print_note("trimpot: %s was ignored; add it to spec.objective.additionalMetricNames", json_string_value(name));
    if (json_is_true(doc_get(reply, "stop")))
        print_line("stop");
    return EXIT_OK;
}

const Subcommand report_command = {
    .name = "report",
    .operands = "NAME=VALUE...",
    .least = 1,
    .most = ANY_NUMBER,
    .summary = "Report metrics from a trial's script",
    .description = "Prints `stop` if the trial should end early. Keeps trying while the service is\n"
                   "away, and counts once. Outside a trial it only says so, and succeeds.",
    .examples = "trimpot report loss=0.25 accuracy=0.91 --step 7",
    .flags =
        FLAGS(&(Flag){"step", 0, "N", "Such as the epoch (default: the count of reports)"},
              &(Flag){"trial", 0, "NAME", "The trial (default: TRIMPOT_TRIAL)"},
              &(Flag){"timeout", 0, "DURATION", "How long to keep trying (default 1h)"}, &flag_namespace, &flag_data),
    .run = report,
};
