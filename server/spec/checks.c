#include "server/spec/checks.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz0123456789"
#define MIXED LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LONGEST_LABEL = 63, LONGEST_DOMAIN = 253, GENERATED_LETTERS = 5 };

static bool is_word(const char *text, size_t length, const char *alphabet, size_t longest) {
    return length && length <= longest && strspn(text, alphabet) >= length && isalnum((unsigned char)text[0]) &&
           isalnum((unsigned char)text[length - 1]);
}

void check_label_name(const char *name, const char *field, size_t longest, Faults *faults) {
    if (strlen(name) > longest)
        faults_error(faults, field, "has %zu characters, more than the limit of %zu", strlen(name), longest);
    else if (!is_word(name, strlen(name), LOWER "-", longest))
        faults_error(faults, field,
                     "\"%s\" must be lowercase letters, digits and hyphens, and neither start nor end with a hyphen",
                     name);
}

static bool is_key(const char *key) {
    const char *slash = strchr(key, '/'), *name = slash ? slash + 1 : key;
    return (!slash || is_word(key, slash - key, LOWER "-.", LONGEST_DOMAIN)) &&
           is_word(name, strlen(name), MIXED "-_.", LONGEST_LABEL);
}

static void check_pairs(json_t *metadata, const char *part, Faults *faults) {
    static const char rule[] =
        "up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end";
    const char *key;
    json_t *value;
    json_object_foreach (doc_get(metadata, part), key, value) {
        AUTO_FREE char *field = text_format("metadata.%s.%.200s", part, key);
        size_t length = json_string_length(value);
        if (!is_key(key))
            faults_error(faults, field, "a key is %s, after an optional DOMAIN/", rule);
        if (length && text_equal(part, "labels") &&
            !is_word(json_string_value(value), length, MIXED "-_.", LONGEST_LABEL))
            faults_error(faults, field, "a label's value is %s", rule);
    }
    if (!json_object_size(doc_get(metadata, part)))
        json_object_del(metadata, part);
}

static void generate_name(json_t *metadata, const char *prefix) {
    static const char letters[] = "bcdfghjklmnpqrstvwxz2456789"; // no vowels, so no words
    unsigned char suffix[GENERATED_LETTERS + 1] = "";
    if (getentropy(suffix, GENERATED_LETTERS) != 0)
        abort();
    for (size_t i = 0; i < GENERATED_LETTERS; i++)
        suffix[i] = letters[suffix[i] % (sizeof letters - 1)];
    json_object_set_new(metadata, "name", json_sprintf("%s%s", prefix, suffix));
}

static void check_metadata(Check *check) {
    json_t *metadata = doc_ensure_object(check->manifest, "metadata");
    const char *name = doc_text(metadata, "name"), *prefix = doc_text(metadata, "generateName");
    if ((!name || !*name) && prefix && *prefix)
        generate_name(metadata, prefix);
    name = doc_text(metadata, "name");
    if (!name || !*name)
        faults_error(&check->rules, "metadata.name", "is required");
    else if (!text_equal(doc_text(check->manifest, "kind"), "Experiment") &&
             !is_word(name, strlen(name), LOWER "-.", LONGEST_DOMAIN))
        faults_error(&check->rules, "metadata.name",
                     "must be up to %d lowercase letters, digits, hyphens and dots, with a letter or digit at each end",
                     LONGEST_DOMAIN);
    if (!json_string_length(doc_get(metadata, "namespace")))
        json_object_set_new(metadata, "namespace",
                            doc_string(check->admission->namespace ? check->admission->namespace : "default"));
    check_label_name(doc_text(metadata, "namespace"), "metadata.namespace", LONGEST_LABEL, &check->rules);
    check_pairs(metadata, "labels", &check->rules);
    check_pairs(metadata, "annotations", &check->rules);
}

Check check_begin(const Field *schema, const json_t *document, const Admission *admission) {
    Check check = {admission, document};
    // Read leniently, so that an unknown field does not count as a fault in the shape of those around it.
    SchemaReader reader = {admission->source, admission->fields == FIELDS_IGNORE ? FIELDS_IGNORE : FIELDS_WARN,
                           &check.shape};
    check.manifest = schema_read(schema->members, document, &reader);
    if (json_is_object(document))
        check_metadata(&check);
    return check;
}

static bool is_within(const char *field, const char *outer) {
    return !*outer || (text_starts_with(field, outer) && strchr(".[", field[strlen(outer)]));
}

static bool has_error_within(const Faults *faults, const char *field) {
    array_each (fault, &faults->list)
        if (!fault->warning && is_within(fault->field, field))
            return true;
    return faults->errors > FAULTS_KEPT;
}

bool check_has_shape(const Check *check, const char *field) {
    return !has_error_within(&check->shape, field);
}

bool check_is_sound(const Check *check, const char *field) {
    return check_has_shape(check, field) && !has_error_within(&check->rules, field);
}

// The field is absent or has a stand-in, or it is an entry of a list that lacks a member.
static bool follows_from_shape(const Check *check, const char *field) {
    array_each (fault, &check->shape.list)
        if (!fault->warning &&
            (is_within(field, fault->field) || (text_ends_with(field, "]") && is_within(fault->field, field))))
            return true;
    return false;
}

static size_t unlisted(size_t count) {
    return count > FAULTS_KEPT ? count - FAULTS_KEPT : 0;
}

json_t *check_end(Check *check, Faults *faults) {
    AUTO_FAULTS Faults all = {0};
    array_each (fault, &check->shape.list) {
        bool error = !fault->warning || check->admission->fields == FIELDS_STRICT;
        (error ? faults_error : faults_warning)(&all, fault->field, "%s", fault->message);
    }
    array_each (fault, &check->rules.list)
        if (!follows_from_shape(check, fault->field))
            (fault->warning ? faults_warning : faults_error)(&all, fault->field, "%s", fault->message);
    source_locate(check->admission->source, check->document, &all, 0);
    faults_merge(faults, "", &all);
    faults->errors += unlisted(check->shape.errors) + unlisted(check->rules.errors) + unlisted(all.errors) +
                      (check->admission->fields == FIELDS_STRICT ? unlisted(check->shape.warnings) : 0);
    faults_free(&check->shape);
    faults_free(&check->rules);
    json_auto_t *manifest = check->manifest;
    return all.errors ? NULL : TAKE(manifest);
}
