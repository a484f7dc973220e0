#include "server/cli/advise.h"

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

static json_t *fetch(Client *client, const json_t *experiment, Error *error) {
    return object_request(client, "GET", object_address(experiment), "/advice", NULL, error);
}

// NULL if there is none.
static char *in_words(const json_t *reply) {
    AUTO_BUFFER Buffer text = {0};
    json_t *piece;
    size_t i;
    json_array_foreach (doc_get(reply, "advice"), i, piece) {
        buffer_format(&text, "%s%s: %s", i ? "\n" : "", doc_text(piece, "type"), doc_text(piece, "message"));
        if (doc_text(piece, "action.label"))
            buffer_format(&text, "\n  Next: %s.", doc_text(piece, "action.label"));
    }
    return text.length ? buffer_detach(&text) : NULL;
}

void advise_in_passing(Client *client, const json_t *experiment) {
    json_auto_t *reply = fetch(client, experiment, &(Error){0});
    AUTO_FREE char *text = in_words(reply);
    if (text)
        print_note("\n%s", text);
}

static ExitStatus advise_on(Client *client, const Arguments *arguments, json_t *experiment) {
    Error error;
    json_auto_t *reply = fetch(client, experiment, &error);
    if (!reply)
        return print_failure(&error);
    AUTO_FREE char *text = in_words(reply);
    if (arguments_has(arguments, "output"))
        print_document(reply, arguments_value(arguments, "output", NULL));
    else if (text)
        print_line("%s", text);
    else
        print_note("There is no advice for \"%s\": nothing stands out clearly in its trials so far.",
                   object_address(experiment).name);
    return EXIT_OK;
}

static ExitStatus advise(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_READ, KINDS(&kind_experiment), advise_on);
}

const Subcommand advise_command = {
    .name = "advise",
    .operands = "EXPERIMENT",
    .least = 1,
    .most = 2,
    .summary = "Say what the results suggest doing next",
    .description = "Looks for best values at the end of a range, parameters that do nothing, failures\n"
                   "with a region or an error in common, a lead that is within the noise, and\n"
                   "whether the search still gains. It changes nothing.",
    .examples = "trimpot advise digits",
    .flags =
        FLAGS(&(Flag){"output", 'o', "json|yaml", "Instead of sentences"}, &flag_filename, &flag_namespace, &flag_data),
    .run = advise,
};
