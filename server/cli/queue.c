#include <string.h>

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/table.h"
#include "server/cli/targets.h"

static void print_points(const json_t *items) {
    Table table = {0};
    table_add(&table, "ID");
    table_add(&table, "POINT");
    table_add(&table, "WHEN");
    table_end_row(&table);
    size_t i, j;
    json_t *item, *assignment;
    json_array_foreach (items, i, item) {
        AUTO_FREE char *id = doc_scalar_text(doc_get(item, "id"));
        AUTO_BUFFER Buffer point = {0};
        json_array_foreach (doc_get(item, "parameterAssignments"), j, assignment)
            buffer_format(&point, "%s%s=%s", j ? " " : "", doc_text(assignment, "name"), doc_text(assignment, "value"));
        table_add(&table, id);
        table_add(&table, point.data);
        table_add(&table, doc_text(item, "message"));
        table_end_row(&table);
    }
    table_print(&table);
    table_free(&table);
}

static json_t *send_request(Client *client, const Arguments *arguments, Address address, Error *error) {
    if (arguments_has(arguments, "remove")) {
        AUTO_FREE char *id = request_escape(arguments_value(arguments, "remove", ""));
        AUTO_FREE char *rest = text_format("/queue/%s", id);
        return object_request(client, "DELETE", address, rest, NULL, error);
    }
    if (!arguments_has(arguments, "set"))
        return object_request(client, NULL, address, "/queue", NULL, error);
    json_auto_t *body = json_pack("{s:o*}", "parameters", arguments_assignments(arguments, "set", error));
    AUTO_FREE char *text = doc_to_json(body);
    return json_object_size(body) ? object_request(client, "POST", address, "/queue", text, error) : NULL;
}

static ExitStatus queue_for(Client *client, const Arguments *arguments, json_t *experiment) {
    Error error;
    json_auto_t *reply = send_request(client, arguments, object_address(experiment), &error);
    if (!reply)
        return print_failure(&error);
    if (doc_text(reply, "message"))
        print_line("%s", doc_text(reply, "message"));
    else if (json_array_size(doc_get(reply, "items")))
        print_points(doc_get(reply, "items"));
    else
        print_note("No point is waiting.");
    return EXIT_OK;
}

static ExitStatus queue(const Arguments *arguments) {
    bool adds = arguments_has(arguments, "set"), removes = arguments_has(arguments, "remove");
    if (adds && removes)
        return arguments_refuse(arguments, "give --set or --remove, not both");
    return targets_act(arguments, adds || removes ? OTHERWISE_EDIT : OTHERWISE_READ, KINDS(&kind_experiment),
                       queue_for);
}

const Subcommand queue_command = {
    .name = "queue",
    .operands = "EXPERIMENT",
    .most = 2,
    .summary = "List the points that wait to run, add one or remove one",
    .description = "Waiting points run before any that the algorithm suggests, within the budget.",
    .examples =
        "trimpot queue digits\ntrimpot queue digits --set lr=0.01 --set width=64\ntrimpot queue digits --remove 7",
    .flags = FLAGS(&(Flag){"set", 0, "NAME=VALUE", "A value of the point to add; give one for each parameter"},
                   &(Flag){"remove", 0, "ID", "The point to remove"}, &flag_namespace, &flag_data, &flag_config),
    .run = queue,
};
