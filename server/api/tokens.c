// Creating, listing and revoking named tokens.
#include <string.h>

#include "base/duration.h"
#include "base/log.h"
#include "base/text.h"
#include "server/api/routes.h"
#include "server/spec/checks.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { LONGEST_NAME = 63, MOST_NAMESPACES = 1000 };

static const Field token_fields[] = {
    {"name", FIELD_TEXT, .required = true},
    {"role", FIELD_TEXT, .choices = role_names + ROLE_READER, .required = true},
    {"namespaces", FIELD_LIST, .item = ITEM(FIELD_TEXT)},
    {"expires", FIELD_TEXT},
    {0},
};

static void check_name(const char *name, Faults *faults) {
    if (name &&
        (strlen(name) > LONGEST_NAME || !strspn(name, NAME_CHARACTERS) || name[strspn(name, NAME_CHARACTERS "-_.@")]))
        faults_error(faults, "name",
                     "must be up to %d letters, digits and any of - _ . @, and start with a letter or digit",
                     LONGEST_NAME);
}

static void check_namespaces(json_t *description, Faults *faults) {
    const json_t *namespaces = doc_get(description, "namespaces");
    size_t count = json_array_size(namespaces);
    if (text_equal(doc_text(description, "role"), role_names[ROLE_OWNER])) {
        if (count)
            faults_error(faults, "namespaces", "an owner has every namespace; for some of them, make an editor");
        json_object_del(description, "namespaces");
    } else if (namespaces && (!count || count > MOST_NAMESPACES)) {
        faults_error(faults, "namespaces", "must list from 1 to %d; leave it out for every namespace", MOST_NAMESPACES);
    } else {
        for (size_t i = 0; i < count; i++) {
            AUTO_FREE char *field = text_format("namespaces[%zu]", i);
            check_label_name(json_string_value(json_array_get(namespaces, i)) ?: "", field, LONGEST_NAME, faults);
        }
    }
}

// A duration becomes the time at which it ends, rounded up to a second.
static void settle_expiry(json_t *description, Micros now, Faults *faults) {
    const char *text = doc_text(description, "expires");
    if (!text)
        return;
    Micros time = 0, duration = 0;
    const char *end = clock_parse(text, &time);
    if (!end && duration_parse(text, &duration))
        time = now + duration;
    else if (!end || *end)
        time = -1;
    if (time < 0)
        faults_error(faults, "expires",
                     "must be a duration such as 30d, or a time such as 2030-01-31T12:00:00Z, not \"%.100s\"", text);
    else if (time <= now)
        faults_error(faults, "expires", "must be in the future, unlike \"%.100s\"", text);
    else
        json_object_set_new(description, "expires", json_string(clock_text(time + (end ? 0 : SECOND - 1)).text));
}

bool handle_token_create(Request *request, Error *error) {
    if (!request_refuse_dry_run(request, error) || !request_parse_manifest(request, error))
        return false;
    Faults *faults = &request->faults;
    json_auto_t *description =
        schema_read(token_fields, request->body, &(SchemaReader){request->source, FIELDS_STRICT, faults});
    Micros now = clock_now();
    check_name(doc_text(description, "name"), faults);
    check_namespaces(description, faults);
    settle_expiry(description, now, faults);
    if (!faults_pass(faults, error))
        return false;
    json_object_set_new(description, "created", json_string(clock_text(now).text));
    json_object_set_new(description, "createdBy", json_string(request->caller->name));
    AUTO_FREE char *token = tokens_create(request->api->tokens, description, error);
    if (!token)
        return false;
    log_write(LOG_INFO, NULL, "%s: create token %s with the role %s", request->caller->name,
              doc_text(description, "name"), doc_text(description, "role"));
    json_object_set_new(description, "token", json_string(token));
    return reply_document(request, 201, description);
}

bool handle_token_list(Request *request, Error *error) {
    return reply_result(request, json_pack("{so}", "items", tokens_list(request->api->tokens)));
}

bool handle_token_revoke(Request *request, Error *error) {
    if (!request_refuse_dry_run(request, error) || !tokens_revoke(request->api->tokens, request->name, error))
        return false;
    log_write(LOG_INFO, NULL, "%s: revoke token %s", request->caller->name, request->name);
    http_signal(request->api->http); // its watches find out
    return reply_result(request, json_pack("{ss ss ss s{ss ss}}", "kind", "Status", "apiVersion", "v1", "status",
                                           "Success", "details", "name", request->name, "kind", "tokens"));
}
