// libyaml quotes what YAML's syntax needs quoted. This adds quotes to text that a reader would take for another type.
#include "base/yaml.h"

#include <ctype.h>
#include <yaml.h>

#include "base/text.h"

static int append(void *out, unsigned char *bytes, size_t length) {
    buffer_append(out, bytes, length);
    return 1;
}

static bool looks_typed(const char *text) {
    static const char *const words[] = {"",   "~",  "=",   "<<",   "y",     "n",   "yes",
                                        "no", "on", "off", "true", "false", "null"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    text += *text == '-' || *text == '+';
    return isdigit((unsigned char)*text) || *text == '_' || (*text == '.' && !strchr(text, '/'));
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style) {
    yaml_event_t event;
    if (yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1, style))
        yaml_emitter_emit(emitter, &event);
}

static void emit_text(yaml_emitter_t *emitter, const char *text) {
    // Line breaks in YAML 1.1 alone.
    bool odd_break = strstr(text, "\xC2\x85") || strstr(text, "\xE2\x80\xA8") || strstr(text, "\xE2\x80\xA9");
    emit_scalar(emitter, text,
                odd_break            ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                : strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                : looks_typed(text)  ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                     : YAML_ANY_SCALAR_STYLE);
}

static void emit_value(yaml_emitter_t *emitter, const json_t *value) {
    yaml_event_t event;
    if (json_is_object(value)) {
        yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE);
        yaml_emitter_emit(emitter, &event);
        const char *key;
        json_t *member;
        json_object_foreach ((json_t *)value, key, member) {
            emit_text(emitter, key);
            emit_value(emitter, member);
        }
        yaml_mapping_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (json_is_array(value)) {
        yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
        yaml_emitter_emit(emitter, &event);
        for (size_t i = 0; i < json_array_size(value); i++)
            emit_value(emitter, json_array_get(value, i));
        yaml_sequence_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (json_is_string(value)) {
        emit_text(emitter, json_string_value(value));
    } else {
        AUTO_FREE char *text = json_is_real(value) ? doc_to_json(value) : doc_scalar_text(value);
        // YAML 1.1 reads 1e-05 as text.
        AUTO_FREE char *pointed = json_is_real(value) && !strchr(text, '.') ? text_replace(text, "e", ".0e") : NULL;
        emit_scalar(emitter, pointed ? pointed : text ? text : "null", YAML_PLAIN_SCALAR_STYLE);
    }
}

void doc_write_yaml(Buffer *out, const json_t *value) {
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter))
        abort();
    yaml_emitter_set_output(&emitter, append, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    yaml_emitter_emit(&emitter, &event);
    emit_value(&emitter, value);
    yaml_document_end_event_initialize(&event, 1);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_delete(&emitter);
}
