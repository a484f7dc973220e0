#include "base/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

// Counts before parsing, so that a refused document costs no memory.
static bool within_limits(const char *text, size_t length, DocLimits limits, Error *error) {
    if (length > limits.bytes)
        return error_set(error, ERROR_TOO_LARGE, "the document is larger than the limit of %zu bytes", limits.bytes);
    size_t depth = 0, nodes = 1;
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        if (quoted) {
            i += c == '\\';
            quoted = c != '"';
            continue;
        }
        quoted = c == '"';
        nodes += c == ',' || c == '[' || c == '{';
        depth -= depth && (c == ']' || c == '}');
        if ((c == '[' || c == '{') && ++depth > limits.depth)
            return error_set(error, ERROR_MALFORMED, "nesting is deeper than the limit of %zu", limits.depth);
    }
    if (nodes > limits.nodes)
        return error_set(error, ERROR_TOO_LARGE, "the document has more than the limit of %zu nodes", limits.nodes);
    return true;
}

json_t *doc_parse_json(const char *text, size_t length, DocLimits limits, Error *error) {
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        length -= 3;
    }
    if (!within_limits(text, length, limits, error))
        return NULL;
    json_error_t problem;
    json_t *value = json_loadb(length ? text : "", length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!value) {
        bool non_finite = strcasestr(problem.text, "near 'NaN") || strcasestr(problem.text, "near 'Inf") ||
                          (strstr(problem.text, "near '-'") && memmem(text, length, "-Inf", 4));
        error_fill(error, ERROR_MALFORMED, "", "not valid JSON: %s%s", problem.text,
                   non_finite ? "; JSON has no bare NaN or Infinity, so send the string \"NaN\", \"Inf\" or \"-Inf\""
                              : "");
        error->line = problem.line > 0 ? problem.line : 0;
    }
    return value;
}

static void write_string(Buffer *out, const char *text) {
    buffer_add_char(out, '"');
    for (;; text++) {
        const char *plain = text;
        while ((unsigned char)*text >= ' ' && *text != '"' && *text != '\\')
            text++;
        buffer_append(out, plain, text - plain);
        if (!*text)
            break;
        static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
        const char *found = strchr(special, *text);
        if (found)
            buffer_append(out, (char[]){'\\', letters[found - special]}, 2);
        else
            buffer_format(out, "\\u%04x", *text);
    }
    buffer_add_char(out, '"');
}

static void start_line(Buffer *out, int indent, int depth) {
    if (indent)
        buffer_format(out, "\n%*s", indent * depth, "");
}

static void start_member(Buffer *out, size_t position, int indent, int depth) {
    if (position)
        buffer_add_char(out, ',');
    start_line(out, indent, depth);
}

// jansson's writer prints 0.1 as 0.10000000000000001.
static void write_value(Buffer *out, const json_t *value, int indent, int depth) {
    size_t written = 0;
    if (json_is_string(value)) {
        write_string(out, json_string_value(value));
    } else if (json_is_object(value)) {
        json_t *object = (json_t *)value;
        buffer_add_char(out, '{');
        for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member)) {
            start_member(out, written++, indent, depth + 1);
            write_string(out, json_object_iter_key(member));
            buffer_add_char(out, ':');
            if (indent)
                buffer_add_char(out, ' ');
            write_value(out, json_object_iter_value(member), indent, depth + 1);
        }
        start_line(out, written ? indent : 0, depth);
        buffer_add_char(out, '}');
    } else if (json_is_array(value)) {
        json_t *member;
        buffer_add_char(out, '[');
        json_array_foreach (value, written, member) {
            start_member(out, written, indent, depth + 1);
            write_value(out, member, indent, depth + 1);
        }
        start_line(out, written ? indent : 0, depth);
        buffer_add_char(out, ']');
    } else if (json_is_real(value)) {
        buffer_add(out, number_float_text(json_real_value(value)).text);
    } else if (json_is_integer(value)) {
        buffer_add(out, number_integer_text(json_integer_value(value)).text);
    } else {
        buffer_add(out, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
    }
}

void doc_write_json(Buffer *out, const json_t *value, int indent) {
    write_value(out, value, indent, 0);
}

char *doc_to_json(const json_t *value) {
    Buffer out = {0};
    doc_write_json(&out, value, 0);
    return buffer_detach(&out);
}

json_t *doc_keep(json_t *owner, json_t *value) {
    if (value)
        json_array_append_new(owner, value);
    return value;
}

const char *doc_keep_text(json_t *owner, char *text) {
    AUTO_FREE char *taken = text;
    return json_string_value(doc_keep(owner, json_string_nocheck(taken)));
}

json_t *doc_string(const char *text) {
    return text ? doc_string_of(text, strlen(text)) : NULL;
}

json_t *doc_string_of(const char *bytes, size_t length) {
    json_t *string = memchr(bytes, 0, length) ? NULL : json_stringn(bytes, length);
    if (string)
        return string;
    AUTO_BUFFER Buffer valid = {0};
    for (size_t i = 0; i < length;) {
        unsigned char lead = bytes[i];
        size_t size = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
        json_auto_t *character = lead && size <= length - i ? json_stringn(bytes + i, size) : NULL;
        buffer_add(&valid, character ? json_string_value(character) : "\xEF\xBF\xBD");
        i += character ? size : 1;
    }
    return json_string(buffer_text(&valid));
}

json_t *doc_number(double value) {
    if (value == trunc(value) && fabs(value) <= 0x1p53)
        return json_integer((json_int_t)value);
    return isfinite(value) ? json_real(value) : json_string(number_text(value).text);
}

json_t *doc_get(const json_t *value, const char *path) {
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        value = json_object_getn(value, path, dot - path);
    return json_object_get(value, path);
}

const char *doc_text(const json_t *value, const char *path) {
    return json_string_value(doc_get(value, path));
}

int64_t doc_integer(const json_t *value, const char *path, int64_t otherwise) {
    json_t *member = doc_get(value, path);
    return json_is_integer(member) ? json_integer_value(member) : otherwise;
}

json_t *doc_ensure_object(json_t *value, const char *path) {
    size_t length = strcspn(path, ".");
    if (!json_is_object(json_object_getn(value, path, length)))
        json_object_setn_new(value, path, length, json_object());
    json_t *member = json_object_getn(value, path, length);
    return path[length] ? doc_ensure_object(member, path + length + 1) : member;
}

char *doc_scalar_text(const json_t *value) {
    if (json_is_integer(value))
        return text_copy(number_integer_text(json_integer_value(value)).text);
    if (json_is_real(value))
        return text_copy(number_text(json_real_value(value)).text);
    if (json_is_boolean(value))
        return text_copy(json_is_true(value) ? "true" : "false");
    return text_copy(json_string_value(value));
}

const char *doc_type_name(const json_t *value) {
    return json_is_object(value)    ? "a mapping"
           : json_is_array(value)   ? "a list"
           : json_is_string(value)  ? "text"
           : json_is_number(value)  ? "a number"
           : json_is_boolean(value) ? "a boolean"
                                    : "nothing";
}

#ifdef __SANITIZE_THREAD__
// jansson counts references atomically, but first tests for an immortal value with a plain read, which is harmless.
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) {
    return "race:json_incref\nrace:json_decref\n";
}
#endif
