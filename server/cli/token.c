#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/request.h"
#include "server/cli/table.h"

#define TOKENS "/trimpot/v1/tokens"

static json_t *describe(const Arguments *arguments) {
    json_auto_t *namespaces = json_array();
    array_each (given, &arguments->flags)
        if (text_equal(given->flag->name, "namespace"))
            json_array_append_new(namespaces, doc_string(given->value));
    return json_pack("{so ss sO* so*}", "name", doc_string(arguments->operands.items[1]), "role",
                     arguments_value(arguments, "role", NULL), "namespaces",
                     json_array_size(namespaces) ? namespaces : NULL, "expires",
                     doc_string(arguments_value(arguments, "expires", NULL)));
}

static char *namespaces_of(const json_t *token) {
    const json_t *namespaces = doc_get(token, "namespaces");
    Buffer text = {0};
    for (size_t i = 0; i < json_array_size(namespaces); i++)
        buffer_format(&text, "%s%s", i ? "," : "", json_string_value(json_array_get(namespaces, i)));
    return namespaces ? buffer_detach(&text) : NULL;
}

static bool create(Client *client, const Arguments *arguments, Error *error) {
    json_auto_t *description = describe(arguments);
    AUTO_FREE char *body = doc_to_json(description);
    json_auto_t *made = request_json(client, &(Request){"POST", TOKENS, body}, error);
    if (!made)
        return false;
    if (arguments_has(arguments, "output")) {
        print_document(made, arguments_value(arguments, "output", NULL));
        return true;
    }
    AUTO_FREE char *namespaces = namespaces_of(made);
    print_note("%s has the role %s in %s, until %s. The token is shown only this once.", doc_text(made, "name"),
               doc_text(made, "role"), namespaces ?: "every namespace", doc_text(made, "expires") ?: "it is revoked");
    print_line("%s", doc_text(made, "token"));
    return true;
}

static void add_row(Table *table, const char *const *cells) {
    for (; *cells; cells++)
        table_add(table, *cells);
    table_end_row(table);
}

static bool list(Client *client, const Arguments *arguments, Error *error) {
    json_auto_t *reply = request_json(client, &(Request){.path = TOKENS}, error);
    if (!reply)
        return false;
    if (arguments_has(arguments, "output")) {
        print_document(reply, arguments_value(arguments, "output", NULL));
        return true;
    }
    __attribute__((cleanup(table_free))) Table table = {0};
    add_row(&table, (const char *[]){"NAME", "ROLE", "NAMESPACES", "EXPIRES", "CREATED BY", NULL});
    size_t i;
    json_t *token;
    json_array_foreach (doc_get(reply, "items"), i, token) {
        AUTO_FREE char *namespaces = namespaces_of(token);
        const char *expires = doc_get(token, "expired") ? "expired" : doc_text(token, "expires");
        add_row(&table, (const char *[]){doc_text(token, "name"), doc_text(token, "role"), namespaces ?: "(all)",
                                         expires ?: "never", doc_text(token, "createdBy"), NULL});
    }
    if (i)
        table_print(&table);
    else
        print_note("There are no named tokens; `trimpot token create` makes one.");
    return true;
}

static bool revoke_named(Client *client, const Arguments *arguments, Error *error) {
    AUTO_FREE char *name = request_escape(arguments->operands.items[1]);
    AUTO_FREE char *path = text_format(TOKENS "/%s", name);
    json_auto_t *reply = request_json(client, &(Request){"DELETE", path}, error);
    if (reply)
        print_line("token/%s revoked", arguments->operands.items[1]);
    return reply;
}

static ExitStatus token(const Arguments *arguments) {
    enum { CREATE, LIST, REVOKE };
    static bool (*const actions[])(Client *, const Arguments *, Error *) = {create, list, revoke_named};
    const char *word = arguments->operands.items[0];
    int action = text_index(word, (const char *[]){"create", "list", "revoke", NULL});
    if (action < 0)
        return arguments_refuse(arguments, "expected create, list or revoke, not \"%s\"", word);
    if ((action == LIST) != (arguments->operands.count == 1))
        return arguments_refuse(arguments, "%s %s", word, action == LIST ? "takes no name" : "needs the token's name");
    if (action == CREATE && !arguments_has(arguments, "role"))
        return arguments_refuse(arguments, "create needs --role: reader, worker, editor or owner");
    for (const char *const *flag = (const char *const[]){"role", "namespace", "expires", NULL}; *flag; flag++)
        if (action != CREATE && arguments_has(arguments, *flag))
            return arguments_refuse(arguments, "--%s is only for create", *flag);
    // Tokens can be made before the folder's first service. With TRIMPOT_URL, only TRIMPOT_TOKEN's rights count.
    bool may_make_folder = action == CREATE && !*(getenv("TRIMPOT_URL") ?: "");
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, may_make_folder ? OTHERWISE_HOST : OTHERWISE_EDIT);
    Error error;
    return status != EXIT_OK || actions[action](&client, arguments, &error) ? status : print_failure(&error);
}

const Subcommand token_command = {
    .name = "token",
    .operands = "create NAME | list | revoke NAME",
    .least = 1,
    .most = 2,
    .summary = "Create, list and revoke named tokens",
    .description = "A reader looks; a worker also asks, reports and tells; an editor also submits\n"
                   "and steers experiments; an owner may do everything. `create` prints the token\n"
                   "once, and the service keeps only its hash. Revoking acts at once.",
    .examples = "trimpot token create ada --role editor -n vision --expires 90d\n"
                "trimpot token list\n"
                "trimpot token revoke ada",
    .flags = FLAGS(&(Flag){"role", 0, "reader|worker|editor|owner", "What it may do"},
                   &(Flag){"namespace", 'n', "NAME", "Where; may be repeated (default: everywhere)"},
                   &(Flag){"expires", 0, "WHEN", "A duration such as 30d, or a time (default: never)"},
                   &(Flag){"output", 'o', "json|yaml", "Print the service's reply instead"}, &flag_data),
    .words = "create list revoke",
    .run = token,
};
