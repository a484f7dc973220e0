#include <stdio.h>

#include "base/text.h"
#include "server/cli/listing.h"
#include "server/cli/print.h"
#include "server/cli/summary.h"
#include "server/cli/table.h"
#include "server/cli/targets.h"

typedef struct {
    const char *format;
    bool watching;
    Listing listing;
    Table table;
    const Kind *kind; // of the table that is being filled; NULL before its first row
    size_t count;
    // When watching, by each object's path: {uid, gist, object}. The last is JSON text, which takes far less room.
    json_t *shown;
    json_t *unlisted; // those of `shown` that a new list has yet to confirm
} Printer;

static bool prints_documents(const Printer *printer) {
    return text_equal(printer->format, "json") || text_equal(printer->format, "yaml");
}

// A brief trial lacks its objective, which a table then has to take from the experiment.
static bool can_be_brief(const Printer *printer, const Kind *kind) {
    return !prints_documents(printer) && (kind != &kind_trial || printer->listing.experiment);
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

static void show_vanished(Printer *printer, const json_t *entry) {
    json_auto_t *object = json_loads(doc_text(entry, "object"), 0, NULL);
    show(printer, object, true);
}

static void show_if_news(void *context, json_t *object, bool deleted) {
    Printer *printer = context;
    AUTO_FREE char *path = address_path(object_address(object), "");
    json_auto_t *row = prints_documents(printer) ? NULL : listing_row(&printer->listing, object, false);
    AUTO_FREE char *gist = doc_to_json(row ? row : doc_get(object, "metadata.resourceVersion"));
    const char *uid = doc_text(object, "metadata.uid");
    const json_t *before = json_object_get(printer->shown, path);
    bool same = text_equal(doc_text(before, "uid"), uid);
    if (before && !same)
        show_vanished(printer, before);
    if (deleted || !same || !text_equal(doc_text(before, "gist"), gist))
        show(printer, object, deleted);
    json_object_del(printer->unlisted, path);
    AUTO_FREE char *text = doc_to_json(object);
    if (deleted)
        json_object_del(printer->shown, path);
    else
        json_object_set_new(printer->shown, path, json_pack("{ss ss ss}", "uid", uid, "gist", gist, "object", text));
}

// Lists, shows how that differs from what was shown, and adds the watches.
static bool catch_up(Printer *printer, Client *client, Watches *watches, const json_t *paths, Error *error) {
    json_object_update(printer->unlisted, printer->shown);
    size_t i;
    json_t *entry;
    json_array_foreach (paths, i, entry)
        if (!objects_follow(client, watches, json_string_value(entry), show_if_news, printer, error))
            return false;
    const char *path;
    json_object_foreach (printer->unlisted, path, entry) {
        show_vanished(printer, entry);
        json_object_del(printer->shown, path);
    }
    json_object_clear(printer->unlisted);
    return true;
}

// `paths` are those of lists. Ends only by failing.
static bool keep_watching(Printer *printer, Client *client, const json_t *paths, Error *error) {
    do {
        AUTO_WATCHES Watches *watches = watches_new(client);
        if (!catch_up(printer, client, watches, paths, error))
            return false;
        do
            table_print(&printer->table);
        while (watches_wait(watches, -1, 60 * SECOND, error));
    } while (error->code == ERROR_EXPIRED);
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
        json_auto_t *paths = json_pack("[s]", path);
        return keep_watching(printer, client, paths, error);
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
    AUTO_FREE char *spent = summary_spent(object, 0);
    if (spent)
        print_line("Spent: %s", spent);
    summary_print_estimate(object);
    summary_print_warnings(object, 0);
    if (!with_trials || !(doc_integer(object, "status.trials", 0) || doc_get(object, "status.currentOptimalTrial")))
        return true;
    putchar('\n');
    return show_trials(printer, client, object, NULL, error);
}

static bool show_objects(Printer *printer, Client *client, json_t *objects, Error *error) {
    if (prints_documents(printer) && !printer->watching) {
        print_list(printer, objects);
        return true;
    }
    json_auto_t *paths = json_array();
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        (printer->watching ? show_if_news : show)(printer, object, false);
        Address address = object_address(object);
        AUTO_FREE char *path = address_list_path(address, NULL, can_be_brief(printer, address.kind));
        json_array_append_new(paths, json_string(path));
    }
    return !printer->watching || keep_watching(printer, client, paths, error);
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
    json_auto_t *shown = json_object();
    json_auto_t *unlisted = json_object();
    Printer printer = {.format = format,
                       .watching = arguments_has(arguments, "watch") && !client_is_offline(&client),
                       .listing = {.wide = text_equal(format, "wide"), .namespaces = !targets_namespace(arguments)},
                       .shown = shown,
                       .unlisted = unlisted};
    status = get_objects(&printer, &client, arguments);
    table_print(&printer.table);
    if (arguments_has(arguments, "watch") && !printer.watching)
        print_note("No service is running, so there is nothing to watch.");
    table_free(&printer.table);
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
