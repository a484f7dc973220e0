// Builds values from libyaml's events, since its own loader has no limits. JSON goes to jansson first, because
// libyaml refuses some of it: tabs, surrogate pairs, long keys.
#include "base/yaml.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <yaml.h>

#include "base/number.h"
#include "base/text.h"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; // the present one
    const char *text;
    size_t length;
    DocLimits limits;
    size_t nodes, bytes; // with aliases expanded
    bool rehearsal;      // aliases are counted, but share what they name
    json_t *anchors;
    SourceMap *source;
    Error *error;
} Reader;

static int event_line(const Reader *reader) {
    return (int)reader->event.start_mark.line + 1;
}

#define refuse(reader, code, ...)                                                                                      \
    (error_fill((reader)->error, (code), "", __VA_ARGS__), (reader)->error->line = event_line(reader), error_result())

static int line_at(const char *text, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

// For the common mistakes that libyaml's own words do not explain.
static char *syntax_hint(const Reader *reader, size_t line) {
    const char *start = reader->text, *end = start + reader->length, *stop;
    for (; (stop = memchr(start, '\n', end - start)) && line; line--)
        start = stop + 1;
    stop = stop ? stop : end;
    AUTO_FREE char *text = text_slice(start, stop - start);
    if (text[strspn(text, " ")] == '\t')
        return text_copy("; indent with spaces, not tabs");
    if (text_starts_with(text, "```"))
        return text_copy("; remove the Markdown fence around the document");
    if (reader->parser.context && strstr(reader->parser.context, "flow") && strstr(text, "${"))
        return text_copy("; inside [...] or {...}, text that holds ${...} needs quotes");
    const char *odd_space = memmem(reader->text, stop - reader->text, "\xC2\xA0", 2);
    return odd_space ? text_format("; line %d has a no-break space, which YAML does not take for a space",
                                   line_at(reader->text, odd_space - reader->text))
                     : text_copy("");
}

static bool advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    const yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    if (parser->error == YAML_READER_ERROR) {
        error_fill(reader->error, ERROR_MALFORMED, "", "not text in UTF-8 or UTF-16: %s; save the file as UTF-8",
                   parser->problem);
        reader->error->line =
            line_at(reader->text, parser->problem_offset < reader->length ? parser->problem_offset : reader->length);
        return false;
    }
    AUTO_FREE char *context = parser->context
                                  ? text_format(" %s from line %zu", parser->context, parser->context_mark.line + 1)
                                  : text_copy("");
    AUTO_FREE char *hint = syntax_hint(reader, parser->problem_mark.line);
    error_fill(reader->error, ERROR_MALFORMED, "", "not valid YAML: %s%s%s", parser->problem, context, hint);
    reader->error->line = (int)parser->problem_mark.line + 1;
    return false;
}

static bool count_node(Reader *reader, size_t depth, size_t bytes) {
    if (depth > reader->limits.depth)
        return refuse(reader, ERROR_MALFORMED, "nesting is deeper than the limit of %zu", reader->limits.depth);
    if (++reader->nodes > reader->limits.nodes)
        return refuse(reader, ERROR_TOO_LARGE, "the document has more than the limit of %zu nodes, counting aliases",
                      reader->limits.nodes);
    if ((reader->bytes += bytes) > reader->limits.bytes)
        return refuse(reader, ERROR_TOO_LARGE, "with aliases expanded, the document passes the limit of %zu bytes",
                      reader->limits.bytes);
    return true;
}

static json_t *bare_number(const char *text) {
    const char *unsigned_text = text + (*text == '-' || *text == '+');
    if (!isdigit((unsigned char)unsigned_text[*unsigned_text == '.']))
        return NULL;
    AUTO_FREE char *joined = text_replace(text, "_", "");
    AUTO_FREE char *digits = text_starts_with(joined, "0o") ? text_format("0%s", joined + 2) : TAKE(joined);
    char *end;
    errno = 0;
    long long integer = strtoll(digits, &end, 0);
    if (!*end && errno == 0)
        return json_integer(integer);
    double real;
    return number_parse(digits, &real) && isfinite(real) ? json_real(real) : NULL;
}

int yaml_old_boolean(const char *text) {
    if (text && text_index(text, (const char *const[]){"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", NULL}) >= 0)
        return 1;
    return text && text_index(text, (const char *const[]){"n", "N", "no", "No", "NO", "off", "Off", "OFF", NULL}) >= 0
               ? 0
               : -1;
}

static json_t *bare_value(const char *text) {
    if (text_index(text, (const char *const[]){"", "~", "null", "Null", "NULL", NULL}) >= 0)
        return json_null();
    int truth = text_index(text, (const char *const[]){"true", "True", "TRUE", "false", "False", "FALSE", NULL});
    if (truth >= 0)
        return json_boolean(truth < 3);
    json_t *number = bare_number(text);
    return number ? number : json_string(text);
}

static bool check_tag(Reader *reader, const yaml_char_t *tag) {
    static const char *const known[] = {"!",           YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG,     YAML_BOOL_TAG,
                                        YAML_NULL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG, YAML_TIMESTAMP_TAG, NULL};
    return !tag || text_index((const char *)tag, known) >= 0 ||
           refuse(reader, ERROR_MALFORMED, "the tag %s is not supported; quote text that starts with !", tag);
}

static bool check_scalar(Reader *reader) {
    size_t length = reader->event.data.scalar.length;
    if (memchr(reader->event.data.scalar.value, 0, length))
        return refuse(reader, ERROR_MALFORMED, "text cannot hold the character \\0");
    return check_tag(reader, reader->event.data.scalar.tag) && count_node(reader, 0, length);
}

static void put(Slot slot, json_t *value) {
    if (slot.key)
        json_object_set_new((json_t *)slot.container, slot.key, value);
    else
        json_array_append_new((json_t *)slot.container, value);
}

static bool count_tree(Reader *reader, const char *name, const json_t *value, size_t depth) {
    bool nested = json_is_object(value) || json_is_array(value);
    if (!count_node(reader, depth + nested, json_string_length(value) + (name ? strlen(name) : 0)))
        return false;
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        if (!count_tree(reader, key, member, depth + 1))
            return false;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!count_tree(reader, NULL, json_array_get(value, i), depth + 1))
            return false;
    return true;
}

// Containers are copied, so that changing one use of an anchor leaves the others alone.
static void copy_node(Reader *reader, Slot to, Slot from) {
    json_t *value = slot_value(from), *member;
    bool shared = reader->rehearsal || !(json_is_object(value) || json_is_array(value));
    json_t *copy = shared ? json_incref(value) : json_is_object(value) ? json_object() : json_array();
    put(to, copy);
    source_note_copy(reader->source, to, from);
    if (shared)
        return;
    const char *key;
    json_object_foreach (value, key, member)
        copy_node(reader, (Slot){copy, key}, (Slot){value, key});
    for (size_t i = 0; i < json_array_size(value); i++)
        copy_node(reader, (Slot){copy, NULL, i}, (Slot){value, NULL, i});
}

static bool read_node(Reader *reader, Slot slot, int line, size_t depth);

// A mapping's own keys win over merged ones, and earlier merges over later ones.
static bool merge(Reader *reader, json_t *mapping, json_t *merged) {
    const char *key;
    json_t *member;
    size_t i;
    json_array_foreach (merged, i, member)
        if (!merge(reader, mapping, member))
            return false;
    if (!json_is_object(merged) && !json_is_array(merged))
        return refuse(reader, ERROR_MALFORMED, "<< merges a mapping or a list of them, not %s", doc_type_name(merged));
    json_object_foreach (merged, key, member)
        if (!json_object_get(mapping, key)) {
            json_object_set(mapping, key, member);
            source_note_copy(reader->source, (Slot){mapping, key}, (Slot){merged, key});
        }
    return true;
}

static bool read_mapping(Reader *reader, json_t *mapping, size_t depth) {
    json_auto_t *merges = json_array();
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return merge(reader, mapping, merges);
        if (reader->event.type != YAML_SCALAR_EVENT)
            return refuse(reader, ERROR_MALFORMED, "a key must be plain text; quote a value that starts with { or *");
        if (!check_scalar(reader))
            return false;
        reader->nodes--; // a key is not a node
        AUTO_FREE char *key = text_copy((const char *)reader->event.data.scalar.value);
        if (json_object_get(mapping, key))
            return refuse(reader, ERROR_MALFORMED, "the key \"%.200s\" appears twice in one mapping", key);
        bool merging = reader->event.data.scalar.plain_implicit && text_equal(key, "<<");
        Slot slot = merging ? (Slot){merges, NULL, json_array_size(merges)} : (Slot){mapping, key};
        int line = event_line(reader);
        if (!advance(reader) || !read_node(reader, slot, line, depth))
            return false;
    }
    return false;
}

static bool read_sequence(Reader *reader, json_t *list, size_t depth) {
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (!read_node(reader, (Slot){list, NULL, json_array_size(list)}, event_line(reader), depth))
            return false;
    }
    return false;
}

static bool read_scalar(Reader *reader, Slot slot, int line) {
    if (!check_scalar(reader))
        return false;
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    bool bare = tag ? !text_equal(tag, "!") && !text_equal(tag, YAML_STR_TAG)
                    : reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    json_t *value = bare ? bare_value(text) : json_string(text);
    put(slot, value);
    source_note(reader->source, slot, line, json_is_number(value) || json_is_boolean(value) ? text : NULL);
    return true;
}

// Reads the node that the present event starts into `slot`, which is inside `depth` containers.
static bool read_node(Reader *reader, Slot slot, int line, size_t depth) {
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT) {
        Slot anchored = {reader->anchors, (const char *)event->data.alias.anchor};
        if (!slot_value(anchored))
            return refuse(reader, ERROR_MALFORMED, "no anchor &%.200s comes before this alias", anchored.key);
        if (!count_tree(reader, slot.key, slot_value(anchored), depth))
            return false;
        copy_node(reader, slot, anchored);
        return true;
    }
    bool scalar = event->type == YAML_SCALAR_EVENT, mapping = event->type == YAML_MAPPING_START_EVENT;
    AUTO_FREE char *anchor = text_copy((const char *)(scalar    ? event->data.scalar.anchor
                                                      : mapping ? event->data.mapping_start.anchor
                                                                : event->data.sequence_start.anchor));
    if (scalar) {
        if (!read_scalar(reader, slot, line))
            return false;
    } else {
        if (!check_tag(reader, mapping ? event->data.mapping_start.tag : event->data.sequence_start.tag) ||
            !count_node(reader, depth + 1, 0))
            return false;
        json_t *container = mapping ? json_object() : json_array();
        put(slot, container);
        source_note(reader->source, slot, line, NULL);
        if (!(mapping ? read_mapping : read_sequence)(reader, container, depth + 1))
            return false;
    }
    if (anchor) {
        json_object_set(reader->anchors, anchor, slot_value(slot));
        source_note_copy(reader->source, (Slot){reader->anchors, anchor}, slot);
    }
    return true;
}

static bool read_documents(Reader *reader, json_t *documents) {
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reader))
            return false;
        json_object_clear(reader->anchors);
        Slot slot = {documents, NULL, json_array_size(documents)};
        int line = event_line(reader);
        if (!read_node(reader, slot, line, 0))
            return false;
        if (json_is_null(slot_value(slot)))
            json_array_remove(documents, slot.index);
        else
            source_note_document(reader->source, slot_value(slot), line);
    }
    return false;
}

static json_t *read_stream(Reader reader) {
    json_auto_t *documents = json_array(), *anchors = json_object();
    reader.anchors = anchors;
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text, reader.length);
    bool read = read_documents(&reader, documents);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return read ? TAKE(documents) : NULL;
}

static json_t *parse_yaml(const char *text, size_t length, DocLimits limits, SourceMap *source, Error *error) {
    Reader reader = {.text = text, .length = length, .limits = limits, .rehearsal = true, .error = error};
    // Aliases that multiply are refused before any of them is expanded.
    if (memchr(text, '*', length)) {
        json_auto_t *rehearsed = read_stream(reader);
        if (!rehearsed)
            return NULL;
    }
    reader.rehearsal = false;
    reader.source = source;
    return read_stream(reader);
}

// Walks valid JSON text in step with its value, whose members are in the same order.
typedef struct {
    const char *at, *end;
    int line;
} JsonCursor;

static void skip_to_token(JsonCursor *cursor) {
    for (; cursor->at < cursor->end && strchr(" \t\r\n,:]}\xEF\xBB\xBF", *cursor->at); cursor->at++)
        cursor->line += *cursor->at == '\n';
}

static void skip_token(JsonCursor *cursor) {
    char first = *cursor->at++;
    if (first == '"') {
        while (*cursor->at != '"')
            cursor->at += 1 + (*cursor->at == '\\');
        cursor->at++;
    } else if (first != '{' && first != '[') {
        while (cursor->at < cursor->end && !strchr(" \t\r\n,]}", *cursor->at))
            cursor->at++;
    }
}

static void locate_json(SourceMap *source, JsonCursor *cursor, Slot slot) {
    skip_to_token(cursor);
    int line = cursor->line;
    if (slot.key) {
        skip_token(cursor);
        skip_to_token(cursor);
    }
    const char *start = cursor->at, *key;
    skip_token(cursor);
    json_t *value = slot_value(slot), *member;
    AUTO_FREE char *spelling = json_is_number(value) ? text_slice(start, cursor->at - start) : NULL;
    source_note(source, slot, line, spelling);
    json_object_foreach (value, key, member)
        locate_json(source, cursor, (Slot){value, key});
    for (size_t i = 0; i < json_array_size(value); i++)
        locate_json(source, cursor, (Slot){value, NULL, i});
}

static json_t *parse_either(const char *text, size_t length, DocLimits limits, SourceMap *source, Error *error) {
    JsonCursor cursor = {text, text + length, 1};
    skip_to_token(&cursor);
    if (cursor.at == cursor.end || (*cursor.at != '{' && *cursor.at != '['))
        return parse_yaml(text, length, limits, source, error);
    Error as_json;
    json_t *value = doc_parse_json(text, length, limits, &as_json);
    if (value) {
        json_t *documents = json_pack("[o]", value);
        source_note_document(source, value, cursor.line);
        if (source)
            locate_json(source, &cursor, (Slot){documents});
        return documents;
    }
    json_t *documents = parse_yaml(text, length, limits, source, error);
    skip_token(&cursor);
    skip_to_token(&cursor);
    if (!documents && cursor.at < cursor.end && *cursor.at == '"')
        *error = as_json; // a quoted first key shows that JSON was meant
    return documents;
}

json_t *doc_parse_all(const char *text, size_t length, DocLimits limits, SourceMap **source, Error *error) {
    SourceMap *map = source ? source_new() : NULL;
    json_t *documents = NULL;
    if (length > limits.bytes)
        error_fill(error, ERROR_TOO_LARGE, "", "the document is larger than the limit of %zu bytes", limits.bytes);
    else
        documents = parse_either(length ? text : "", length, limits, map, error);
    if (source)
        *source = documents ? TAKE(map) : NULL;
    source_free(map);
    return documents;
}
