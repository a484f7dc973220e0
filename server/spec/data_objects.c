// Admission of ConfigMaps and Secrets. No message quotes a Secret's value.
#include <string.h>

#include "base/base64.h"
#include "base/text.h"
#include "server/spec/checks.h"
#include "server/spec/schema.h"

enum { LONGEST_KEY = 253 };

static void check_keys(Check *check, const char *part) {
    static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    const char *key;
    json_t *value;
    json_object_foreach (doc_get(check->manifest, part), key, value) {
        AUTO_FREE char *field = text_format("%s.%.200s", part, key);
        if (!*key || key[strspn(key, alphabet)] || strlen(key) > LONGEST_KEY)
            faults_error(&check->rules, field, "a key is up to %d letters, digits, hyphens, underscores and dots",
                         LONGEST_KEY);
    }
}

json_t *admit_config_map(const json_t *document, const Admission *admission, Faults *faults) {
    Check check = check_begin(&config_map_schema, document, admission);
    check_keys(&check, "data");
    return check_end(&check, faults);
}

json_t *admit_secret(const json_t *document, const Admission *admission, Faults *faults) {
    Check check = check_begin(&secret_schema, document, admission);
    check_keys(&check, "data");
    check_keys(&check, "stringData");
    json_t *data = doc_ensure_object(check.manifest, "data"), *value;
    const char *key;
    json_object_foreach (data, key, value) {
        AUTO_FREE char *field = text_format("data.%.200s", key);
        AUTO_BUFFER Buffer bytes = {0};
        if (!base64_decode(json_string_value(value), &bytes))
            faults_error(&check.rules, field, "is not base64; give plain text under stringData");
    }
    json_object_foreach (doc_get(check.manifest, "stringData"), key, value)
        json_object_set_new(data, key, base64_encode(json_string_value(value), json_string_length(value)));
    json_object_del(check.manifest, "stringData");
    // kubectl puts a copy of the whole Secret there.
    json_object_del(doc_get(check.manifest, "metadata.annotations"),
                    "kubectl.kubernetes.io/last-applied-configuration");
    if (!json_object_size(doc_get(check.manifest, "metadata.annotations")))
        json_object_del(doc_get(check.manifest, "metadata"), "annotations");
    return check_end(&check, faults);
}
