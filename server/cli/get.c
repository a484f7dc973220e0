#include <stdio.h>

#include "base/map.h"
#include "base/text.h"
#include "server/cli/listing.h"
#include "server/cli/print.h"
#include "server/cli/table.h"
#include "server/cli/targets.h"

typedef struct {
    const char *format;
    bool watching;
    Listing listing;
    Table table;
    const Kind *kind; // of the table that is being filled; NULL before its first row
    size_t count;
    Map shown; // when watching: uid → what was last shown of it
} Printer;

static bool prints_documents(const Printer *printer) {
    return text_equal(printer->format, "json") || text_equal(printer->format, "yaml");
}

// A brief trial lacks its objective, which a table then has to take from the experiment.
static bool can_be_brief(const Printer *printer, const Kind *kind) {
    return !prints_documents(printer) && (kind != &kind_trial || printer->listing.experiment);
}

static bool is_news(Printer *printer, const json_t *object, bool deleted) {
    json_auto_t *row = prints_documents(printer) ? NULL : listing_row(&printer->listing, object, false);
    char *now = doc_to_json(row ? row : doc_get(object, "metadata.resourceVersion"));
    const char *uid = doc_text(object, "metadata.uid");
    AUTO_FREE char *before = map_remove(&printer->shown, TEXT_KEY(uid));
    map_put(&printer->shown, TEXT_KEY(uid), now);
    return deleted || !text_equal(before, now);
}

static void add_cells(Table *table, const json_t *row, size_t part) {
    for (size_t i = 0; i < json_array_size(row); i++)
        table_add(table, json_string_value(json_array_get(json_array_get(row, i), part)));
}

static void end_table(Printer *printer) {
    table_print(&printer->table);
    table_free(&printer->table);
    if (printer->kind)
        putchar('\n');
    printer->kind = NULL;
}

static void add_row(Printer *printer, const json_t *object, bool deleted) {
    json_auto_t *row = listing_row(&printer->listing, object, true);
    if (printer->kind != object_address(object).kind) {
        end_table(printer);
        printer->kind = object_address(object).kind;
        add_cells(&printer->table, row, 0);
        table_end_row(&printer->table);
    }
    add_cells(&printer->table, row, 1);
    if (deleted)
        table_add(&printer->table, "(deleted)");
    table_end_row(&printer->table);
}

static void show(void *context, json_t *object, bool deleted) {
    Printer *printer = context;
    if (printer->watching && !is_news(printer, object, deleted))
        return;
    if (text_equal(printer->format, "yaml") && printer->count)
        puts("---");
    printer->count++;
    if (prints_documents(printer))
        print_document(object, printer->format);
    else if (text_equal(printer->format, "name"))
        print_line("%s/%s", object_address(object).kind->word, object_address(object).name);
    else
        add_row(printer, object, deleted);
}

static void print_list(const Printer *printer, json_t *items) {
    json_auto_t *list = json_pack("{ss ss sO}", "apiVersion", "v1", "kind", "List", "items", items);
    print_document(list, printer->format);
}

static bool keep_watching(Printer *printer, Watches *watches, Error *error) {
    do
        table_print(&printer->table);
    while (watches_wait(watches, -1, 60 * SECOND, error));
    table_print(&printer->table);
    return false;
}

static bool show_collection(Printer *printer, Client *client, Address address, const char *selector, Error *error) {
    AUTO_FREE char *path = address_list_path(address, selector, can_be_brief(printer, address.kind));
    if (prints_documents(printer) && !printer->watching) {
        json_auto_t *items = objects_list(client, path, error);
        if (items)
            print_list(printer, items);
        return items;
    }
    if (printer->watching) {
        AUTO_WATCHES Watches *watches = watches_new(client);
        return objects_follow(client, watches, path, show, printer, error) && keep_watching(printer, watches, error);
    }
    size_t before = printer->count;
    if (!objects_visit(client, path, show, printer, error))
        return false;
    bool narrowed = address.namespace && !selector;
    if (printer->count == before)
        print_note("There are no %ss%s%s%s.", address.kind->word, narrowed ? " in the namespace " : "",
                   narrowed ? address.namespace : "",
                   narrowed   ? "; -A looks in all"
                   : selector ? " that match"
                              : "");
    return true;
}

static bool show_trials(Printer *printer, Client *client, const json_t *experiment, const char *labels, Error *error) {
    Address address = object_address(experiment);
    AUTO_FREE char *own = experiment_selector(address.name);
    AUTO_FREE char *selector = text_format("%s%s%s", own, labels ? "," : "", labels ? labels : "");
    // While watching, a mark on the best trial would go stale.
    json_auto_t *columns = json_copy((json_t *)experiment);
    if (printer->watching)
        json_object_del(columns, "status");
    printer->listing.experiment = columns;
    bool ok = show_collection(printer, client, (Address){&kind_trial, address.namespace}, selector, error);
    printer->listing.experiment = NULL;
    return ok;
}

// One object in a table gets its whole message too, and an experiment that was named without its kind, its trials.
static bool show_one(Printer *printer, Client *client, json_t *object, bool with_trials, Error *error) {
    show(printer, object, false);
    const char *message = doc_text(object_condition(object), "message");
    if (printer->format || !message)
        return true;
    end_table(printer);
    print_line("%s", message);
    if (!with_trials || !doc_integer(object, "status.trials", 0))
        return true;
    putchar('\n');
    return show_trials(printer, client, object, NULL, error);
}

static bool show_objects(Printer *printer, Client *client, json_t *objects, Error *error) {
    if (prints_documents(printer) && !printer->watching) {
        print_list(printer, objects);
        return true;
    }
    AUTO_WATCHES Watches *watches = watches_new(client);
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        bool brief = can_be_brief(printer, object_address(object).kind);
        if (!printer->watching)
            show(printer, object, false);
        else if (!object_follow(client, watches, object, brief, show, printer, error))
            return false;
    }
    return !printer->watching || keep_watching(printer, watches, error);
}

static ExitStatus get_named(Printer *printer, Client *client, const Arguments *arguments) {
    json_auto_t *objects = json_array();
    ExitStatus status =
        targets_fetch(objects, client, arguments,
                      KINDS(&kind_experiment, &kind_trial, &kind_config_map, &kind_secret, &kind_suggestion));
    json_t *only = json_array_size(objects) == 1 && !printer->watching ? json_array_get(objects, 0) : NULL;
    bool bare = text_equal(arguments->operands.items[0], object_address(only).name);
    Error error;
    if (only ? !show_one(printer, client, only, bare, &error)
             : json_array_size(objects) && !show_objects(printer, client, objects, &error))
        return print_failure(&error);
    return status;
}

static ExitStatus get_objects(Printer *printer, Client *client, const Arguments *arguments) {
    const Kind *kind = arguments->operands.count ? targets_kind(arguments) : &kind_experiment;
    const char *namespace = targets_namespace(arguments), *selector = arguments_value(arguments, "selector", NULL);
    Error error;
    if (kind && arguments->operands.count <= 1)
        return show_collection(printer, client, (Address){kind, namespace}, selector, &error) ? EXIT_OK
                                                                                              : print_failure(&error);
    if (kind == &kind_trial && arguments->operands.count == 2) {
        json_auto_t *named =
            targets_find(client, KINDS(&kind_experiment, &kind_trial), namespace, arguments->operands.items[1], &error);
        if (!named)
            return print_failure(&error);
        if (object_address(named).kind == &kind_experiment)
            return show_trials(printer, client, named, selector, &error) ? EXIT_OK : print_failure(&error);
    }
    return get_named(printer, client, arguments);
}

static ExitStatus get(const Arguments *arguments) {
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, OTHERWISE_READ);
    if (status != EXIT_OK)
        return status;
    const char *format = arguments_value(arguments, "output", NULL);
    Printer printer = {.format = format,
                       .watching = arguments_has(arguments, "watch") && !client_is_offline(&client),
                       .listing = {.wide = text_equal(format, "wide"), .namespaces = !targets_namespace(arguments)}};
    status = get_objects(&printer, &client, arguments);
    table_print(&printer.table);
    if (arguments_has(arguments, "watch") && !printer.watching)
        print_note("No service is running, so there is nothing to watch.");
    table_free(&printer.table);
    map_each (entry, &printer.shown)
        free(entry->value);
    map_free(&printer.shown);
    return status;
}

const Subcommand get_command = {
    .name = "get",
    .operands = "[KIND] [NAME...]",
    .most = ANY_NUMBER,
    .summary = "Show experiments, trials and other objects",
    .description = "KIND is experiments (the default), trials, suggestions, configmaps or secrets.\n"
                   "An experiment's bare name shows it with its trials. Long numbers are rounded;\n"
                   "-o wide shows them whole. With no service running, this reads the data folder.",
    .examples = "trimpot get experiments -A\n"
                "trimpot get digits\n"
                "trimpot get trials digits -w\n"
                "trimpot get experiment/digits -o yaml",
    .flags = FLAGS(&(Flag){"output", 'o', "json|yaml|name|wide", "Instead of a table"},
                   &(Flag){"watch", 'w', NULL, "Go on showing what changes"}, &flag_filename, &flag_selector,
                   &flag_namespace, &flag_all_namespaces, &flag_data),
    .words = "experiments trials suggestions configmaps secrets",
    .run = get,
};
