#include "server/api/envelope.h"

#include <string.h>

#include "base/base64.h"
#include "base/memory.h"
#include "base/text.h"

#define MAGIC "k8s" // with its NUL

enum { ENVELOPE_TYPE = 1, ENVELOPE_OBJECT = 2, TYPE_VERSION = 1, TYPE_KIND = 2, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { OBJECT_METADATA = 1, OBJECT_DATA = 2, SECRET_TYPE = 3, CONFIG_MAP_BINARY_DATA = 3, SECRET_STRING_DATA = 4 };
enum { META_NAME = 1, META_GENERATE_NAME = 2, META_NAMESPACE = 3, META_LABELS = 11, META_ANNOTATIONS = 12 };

static json_t *as_text(Bytes bytes) {
    return bytes.length ? doc_string_of((const char *)bytes.data, bytes.length) : json_string("");
}

static json_t *as_base64(Bytes bytes) {
    return base64_encode(bytes.data, bytes.length);
}

static void copy_text(json_t *object, const char *key, Bytes message, int number) {
    Bytes value = protobuf_find(message, number).bytes;
    if (value.length)
        json_object_set_new(object, key, as_text(value));
}

static void copy_map(json_t *object, const char *key, Bytes message, uint64_t number, json_t *(*convert)(Bytes bytes)) {
    for (WireField entry; protobuf_take_field(&message, &entry);) {
        if (entry.number != number)
            continue;
        json_auto_t *name = as_text(protobuf_find(entry.bytes, ENTRY_KEY).bytes);
        json_object_set_new(doc_ensure_object(object, key), json_string_value(name),
                            convert(protobuf_find(entry.bytes, ENTRY_VALUE).bytes));
    }
}

// SIZE_MAX if the message is damaged.
static size_t count_fields(Bytes message) {
    size_t count = 0;
    for (WireField field; message.length; count++)
        if (!protobuf_take_field(&message, &field))
            return SIZE_MAX;
    return count;
}

json_t *envelope_read(Bytes body, DocLimits limits, Error *error) {
    bool marked = body.length >= sizeof MAGIC && memcmp(body.data, MAGIC, sizeof MAGIC) == 0;
    Bytes envelope = marked ? (Bytes){body.data + sizeof MAGIC, body.length - sizeof MAGIC} : (Bytes){0};
    Bytes type = protobuf_find(envelope, ENVELOPE_TYPE).bytes, object = protobuf_find(envelope, ENVELOPE_OBJECT).bytes;
    Bytes metadata = protobuf_find(object, OBJECT_METADATA).bytes;
    json_auto_t *document = json_object();
    copy_text(document, "apiVersion", type, TYPE_VERSION);
    copy_text(document, "kind", type, TYPE_KIND);
    const char *kind = doc_text(document, "kind");
    bool is_secret = text_equal(kind, "Secret");
    if (!(is_secret || text_equal(kind, "ConfigMap") || text_equal(kind, "Namespace")) ||
        count_fields(object) > limits.nodes || count_fields(metadata) > limits.nodes) {
        error_fill(error, ERROR_MALFORMED, "",
                   "the body is not a Namespace, ConfigMap or Secret in protobuf; send JSON");
        return NULL;
    }
    json_t *meta = doc_ensure_object(document, "metadata");
    copy_text(meta, "name", metadata, META_NAME);
    copy_text(meta, "generateName", metadata, META_GENERATE_NAME);
    copy_text(meta, "namespace", metadata, META_NAMESPACE);
    copy_map(meta, "labels", metadata, META_LABELS, as_text);
    copy_map(meta, "annotations", metadata, META_ANNOTATIONS, as_text);
    if (is_secret) {
        copy_text(document, "type", object, SECRET_TYPE);
        copy_map(document, "data", object, OBJECT_DATA, as_base64);
        copy_map(document, "stringData", object, SECRET_STRING_DATA, as_text);
    } else if (text_equal(kind, "ConfigMap")) {
        copy_map(document, "data", object, OBJECT_DATA, as_text);
        copy_map(document, "binaryData", object, CONFIG_MAP_BINARY_DATA, as_base64); // for admission to refuse
    }
    return TAKE(document);
}
