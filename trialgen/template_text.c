// Templates that are kept as text. A placeholder's braces would upset the parser, so each is swapped for a plain word
// before parsing, and back afterwards.
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "trialgen/template.h"

typedef struct {
    const char *start;
    size_t length;
    bool quoted;
} Placeholder;

typedef struct {
    char *stem; // a word is the stem, a position and z
    ARRAY(Placeholder) placeholders;
} Swaps;

const char *placeholder_find(const char *text, size_t *length) {
    for (; (text = strstr(text, "${trial")); text++)
        if (text_starts_with(text, "${trialParameters.") || text_starts_with(text, "${trialSpec.")) {
            *length = 2 + strcspn(text + 2, "{}\n");
            *length += text[*length] == '}'; // one that is not closed is found too, and refused later
            return text;
        }
    return NULL;
}

json_t *placeholder_value(const json_t *values, const char *placeholder, size_t length) {
    return placeholder[length - 1] == '}' ? json_object_getn(values, placeholder + 2, length - 3) : NULL;
}

static char *swap_out(Swaps *swaps, const char *text) {
    Buffer out = {0};
    size_t length;
    const char *rest = text;
    for (const char *start; (start = placeholder_find(rest, &length)); rest = start + length) {
        buffer_append(&out, rest, start - rest);
        buffer_format(&out, "%s%zuz", swaps->stem, swaps->placeholders.count);
        array_push(&swaps->placeholders, {start, length, start > text && strchr("\"'", start[-1])});
    }
    buffer_add(&out, rest);
    return buffer_detach(&out);
}

static char *swap_back_text(const Swaps *swaps, const char *text, bool mark) {
    Buffer out = {0};
    const char *rest = text;
    for (const char *start; (start = strstr(rest, swaps->stem));) {
        char *end;
        size_t position = strtoul(start + strlen(swaps->stem), &end, 10);
        if (position >= swaps->placeholders.count || *end != 'z')
            break;
        const Placeholder *placeholder = &swaps->placeholders.items[position];
        if (mark && start == text && !end[1] && !placeholder->quoted)
            buffer_add(&out, UNQUOTED_MARK);
        buffer_append(&out, rest, start - rest);
        buffer_append(&out, placeholder->start, placeholder->length);
        rest = end + 1;
    }
    buffer_add(&out, rest);
    return buffer_detach(&out);
}

static json_t *swap_back(const Swaps *swaps, json_t *value) {
    if (json_is_string(value)) {
        AUTO_FREE char *text = swap_back_text(swaps, json_string_value(value), true);
        return json_string_nocheck(text);
    }
    json_t *copy = json_is_array(value) ? json_array() : json_is_object(value) ? json_object() : json_incref(value);
    size_t i;
    const char *key;
    json_t *member;
    json_array_foreach (value, i, member)
        json_array_append_new(copy, swap_back(swaps, member));
    json_object_foreach (value, key, member) {
        AUTO_FREE char *name = swap_back_text(swaps, key, false);
        json_object_set_new(copy, name, swap_back(swaps, member));
    }
    return copy;
}

json_t *template_parse(const char *text, DocLimits limits, Error *error) {
    // A text cannot hold its own hash.
    Swaps swaps = {.stem = text_format("p%" PRIx64 "q", hash_bytes(text, strlen(text)))};
    AUTO_FREE char *swapped = swap_out(&swaps, text);
    SourceMap *source = NULL;
    json_auto_t *documents = doc_parse_all(swapped, strlen(swapped), limits, &source, error);
    json_t *document = json_array_get(documents, 0), *parsed = NULL;
    if (json_array_size(documents) == 1 && json_is_object(document)) {
        const JobKind *kind = kind_find(document);
        scalars_settle(document, source, kind && kind->lower);
        parsed = swap_back(&swaps, document);
    } else if (documents) {
        error_fill(error, ERROR_INVALID, "", "must be one mapping");
    }
    source_free(source);
    free(swaps.stem);
    array_free(&swaps.placeholders);
    return parsed;
}
