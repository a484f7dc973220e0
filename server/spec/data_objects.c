// Admission of ConfigMaps and Secrets. No message quotes a Secret's value.
#include <gnutls/gnutls.h>
#include <string.h>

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

static gnutls_datum_t datum_of(const json_t *string) {
    return (gnutls_datum_t){(unsigned char *)json_string_value(string), json_string_length(string)};
}

static bool is_base64(const json_t *string) {
    gnutls_datum_t text = datum_of(string), bytes = {0};
    bool valid = !text.size || gnutls_base64_decode2(&text, &bytes) == 0;
    gnutls_free(bytes.data);
    return valid;
}

static json_t *to_base64(const json_t *string) {
    gnutls_datum_t bytes = datum_of(string), text = {0};
    if (bytes.size && gnutls_base64_encode2(&bytes, &text) != 0)
        abort(); // out of memory
    json_t *encoded = json_stringn(text.data ? (char *)text.data : "", text.size);
    gnutls_free(text.data);
    return encoded;
}

json_t *admit_secret(const json_t *document, const Admission *admission, Faults *faults) {
    Check check = check_begin(&secret_schema, document, admission);
    check_keys(&check, "data");
    check_keys(&check, "stringData");
    json_t *data = doc_ensure_object(check.manifest, "data"), *value;
    const char *key;
    json_object_foreach (data, key, value) {
        AUTO_FREE char *field = text_format("data.%.200s", key);
        if (!is_base64(value))
            faults_error(&check.rules, field, "is not base64; give plain text under stringData");
    }
    json_object_foreach (doc_get(check.manifest, "stringData"), key, value)
        json_object_set_new(data, key, to_base64(value));
    json_object_del(check.manifest, "stringData");
    // kubectl puts a copy of the whole Secret there.
    json_object_del(doc_get(check.manifest, "metadata.annotations"),
                    "kubectl.kubernetes.io/last-applied-configuration");
    if (!json_object_size(doc_get(check.manifest, "metadata.annotations")))
        json_object_del(doc_get(check.manifest, "metadata"), "annotations");
    return check_end(&check, faults);
}
