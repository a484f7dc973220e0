#include "server/cli/targets.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "server/cli/manifest_file.h"
#include "server/cli/print.h"

const Flag flag_all = {"all", 0, NULL, "All in the namespace"};
const Flag flag_all_namespaces = {"all-namespaces", 'A', NULL, "Look in every namespace"};
const Flag flag_selector = {"selector", 'l', "LABELS", "Those with these labels, such as team=vision"};

const char *targets_namespace(const Arguments *arguments) {
    const char *inherited = getenv("TRIMPOT_NAMESPACE");
    if (arguments_has(arguments, "all-namespaces"))
        return NULL;
    return arguments_value(arguments, "namespace", inherited && *inherited ? inherited : "default");
}

const Kind *targets_kind(const Arguments *arguments) {
    return arguments->operands.count && !arguments->files.count ? kind_named(arguments->operands.items[0]) : NULL;
}

static bool is_among(const Kind *kind, const Kind *const *kinds) {
    while (*kinds && *kinds != kind)
        kinds++;
    return *kinds;
}

static char *kinds_text(const Kind *const *kinds) {
    Buffer text = {0};
    for (size_t i = 0; kinds[i]; i++)
        buffer_format(&text, "%s%s", !i ? "" : kinds[i + 1] ? ", " : " or ", kinds[i]->word);
    return buffer_detach(&text);
}

// The first object of that name, in any namespace.
static json_t *find_anywhere(Client *client, const Kind *const *kinds, const char *name) {
    json_t *found = NULL;
    for (; *kinds && !found; kinds++) {
        AUTO_FREE char *path = address_list_path((Address){*kinds, NULL, name}, NULL, true);
        json_auto_t *objects = objects_list(client, path, &(Error){0});
        found = json_incref(json_array_get(objects, 0));
    }
    return found;
}

static char *nearest_experiment(Client *client, const char *namespace, const char *name) {
    AUTO_FREE char *path = address_list_path((Address){&kind_experiment, namespace}, NULL, true);
    json_auto_t *experiments = objects_list(client, path, &(Error){0});
    AUTO_FREE const char **names = NEW_ARRAY(const char *, json_array_size(experiments) + 1);
    for (size_t i = 0; i < json_array_size(experiments); i++)
        names[i] = object_address(json_array_get(experiments, i)).name;
    return text_copy(text_nearest(name, names));
}

static char *advise(Client *client, const Kind *const *kinds, const char *namespace, const char *name) {
    json_auto_t *elsewhere =
        find_anywhere(client, kinds, name) ?: find_anywhere(client, KINDS(&kind_experiment, &kind_trial), name);
    Address address = object_address(elsewhere);
    if (elsewhere && is_among(address.kind, kinds))
        return text_format("add -n %s", address.namespace);
    if (address.kind == &kind_experiment)
        return text_format("that is an experiment, and `trimpot get %s` lists its trials", name);
    if (elsewhere)
        return text_format("that is a trial of %s", trial_experiment(elsewhere));
    AUTO_FREE char *nearest = is_among(&kind_experiment, kinds) ? nearest_experiment(client, namespace, name) : NULL;
    return nearest ? text_format("did you mean \"%s\"?", nearest)
                   : text_format("`trimpot get %ss` lists them", kinds[0]->word);
}

json_t *targets_find(Client *client, const Kind *const *kinds, const char *namespace, const char *name, Error *error) {
    if (!namespace || !*name || strchr(name, '/')) {
        error_fill(error, ERROR_INVALID, "",
                   namespace ? "\"%s\" is neither a name nor a file" : "\"%s\" needs -n, not -A", name);
        return NULL;
    }
    for (const Kind *const *kind = kinds; *kind; kind++) {
        json_t *object = object_get(client, (Address){*kind, namespace, name}, error);
        if (object || error->code != ERROR_NOT_FOUND)
            return object;
    }
    AUTO_FREE char *wanted = kinds_text(kinds);
    AUTO_FREE char *advice = advise(client, kinds, namespace, name);
    error_fill(error, ERROR_NOT_FOUND, "", "there is no %s \"%s\" in the namespace %s; %s", wanted, name, namespace,
               advice);
    return NULL;
}

typedef struct {
    json_t *objects;
    Client *client;
    const Arguments *arguments;
    const Kind *const *kinds;
    bool may_be_gone;
} Search;

static ExitStatus fetch_named(const Search *search, const Kind *kind, const char *namespace, const char *name) {
    Error error;
    json_t *object = targets_find(search->client, kind ? KINDS(kind) : search->kinds, namespace, name, &error);
    json_array_append_new(search->objects, object);
    if (object)
        return EXIT_OK;
    if (!search->may_be_gone || error.code != ERROR_NOT_FOUND)
        return print_failure(&error);
    print_note("trimpot: %s", error.message); // it may be a slip of the pen
    return EXIT_OK;
}

static ExitStatus fetch_from_file(const Search *search, const char *path) {
    AUTO_MANIFEST_FILE ManifestFile file;
    if (!manifest_file_load(&file, path, arguments_value(search->arguments, "namespace", NULL), search->client->config))
        return EXIT_USAGE;
    ExitStatus worst = EXIT_OK;
    size_t i, named = 0;
    json_t *document;
    json_array_foreach (file.documents, i, document) {
        Address address = object_address(document);
        if (!address.name || !is_among(address.kind, search->kinds))
            continue;
        named++;
        worst = exit_status_worse(worst, fetch_named(search, address.kind, address.namespace, address.name));
    }
    AUTO_FREE char *wanted = kinds_text(search->kinds);
    return named ? worst : arguments_refuse(search->arguments, "%s names no %s", file.name, wanted);
}

// A ConfigMap or a Secret may be named like a manifest, so with a kind only a file that exists is one.
static bool is_file(const Arguments *arguments, const char *operand, bool has_kind) {
    array_each (file, &arguments->files)
        if (*file == operand)
            return true;
    bool exists = access(operand, F_OK) == 0;
    if (text_ends_with(operand, ".yaml") || text_ends_with(operand, ".yml") || text_ends_with(operand, ".json"))
        return exists || !has_kind;
    return text_equal(operand, "-") || (strchr(operand, '/') && exists);
}

static ExitStatus refuse_kind(const Search *search, const Kind *kind) {
    AUTO_FREE char *wanted = kinds_text(search->kinds);
    return arguments_refuse(search->arguments, "this is not for %ss; name the %s", kind->word, wanted);
}

static ExitStatus fetch_operand(const Search *search, const Kind *kind, const char *operand) {
    const char *slash = strchr(operand, '/');
    AUTO_FREE char *prefix = text_slice(operand, slash ? slash - operand : 0);
    if (is_file(search->arguments, operand, kind || kind_named(prefix)))
        return fetch_from_file(search, operand);
    if (slash && kind_named(prefix)) {
        kind = kind_named(prefix);
        operand = slash + 1;
    }
    if (kind && !is_among(kind, search->kinds))
        return refuse_kind(search, kind);
    return fetch_named(search, kind, targets_namespace(search->arguments), operand);
}

static ExitStatus fetch_selected(const Search *search, const Kind *kind) {
    if (!is_among(kind, search->kinds))
        return refuse_kind(search, kind);
    AUTO_FREE char *path = address_list_path((Address){kind, targets_namespace(search->arguments)},
                                             arguments_value(search->arguments, "selector", NULL), true);
    Error error;
    json_auto_t *selected = objects_list(search->client, path, &error);
    if (selected && !json_array_size(selected))
        print_note("No %ss match.", kind->word);
    json_array_extend(search->objects, selected);
    return selected ? EXIT_OK : print_failure(&error);
}

static ExitStatus fetch_all(const Search *search) {
    const Arguments *arguments = search->arguments;
    const Kind *kind = targets_kind(arguments);
    size_t first = kind != NULL, count = arguments->operands.count;
    bool selects = arguments_has(arguments, "selector") || arguments_has(arguments, "all");
    if (selects && first < count)
        return arguments_refuse(arguments, "give either names, or -l or --all");
    if (selects)
        return fetch_selected(search, kind ? kind : search->kinds[0]);
    if (!count)
        return arguments_refuse(arguments, "expected %s", arguments->command->operands);
    // Alone, a word such as `exp` can only be a name.
    if (first == count)
        return fetch_operand(search, NULL, arguments->operands.items[0]);
    ExitStatus worst = EXIT_OK;
    for (size_t i = first; i < count; i++)
        worst = exit_status_worse(worst, fetch_operand(search, kind, arguments->operands.items[i]));
    return worst;
}

ExitStatus targets_fetch(json_t *objects, Client *client, const Arguments *arguments, const Kind *const *kinds) {
    return fetch_all(&(Search){objects, client, arguments, kinds});
}

ExitStatus targets_fetch_remaining(json_t *objects, Client *client, const Arguments *arguments,
                                   const Kind *const *kinds) {
    return fetch_all(&(Search){objects, client, arguments, kinds, .may_be_gone = true});
}

ExitStatus targets_act(const Arguments *arguments, Otherwise otherwise, const Kind *const *kinds, TargetAction *act) {
    AUTO_CLIENT Client client;
    ExitStatus worst = client_open(&client, arguments, otherwise);
    if (worst != EXIT_OK)
        return worst;
    json_auto_t *objects = json_array();
    worst = targets_fetch(objects, &client, arguments, kinds);
    if (worst == EXIT_USAGE)
        return worst;
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object)
        worst = exit_status_worse(worst, act(&client, arguments, object));
    return worst;
}
