// jansson shares one node among all trues, falses and nulls, so a place is known by its container and key.
#include "base/source.h"

#include "base/json.h"
#include "base/map.h"
#include "base/text.h"

typedef struct {
    json_t *kept; // so that no other node takes the address in this place's key
    int line;
    char spelling[];
} Place;

// Long lists are the bulk of a large document, so an entry costs no more than its line.
typedef struct {
    json_t *kept;
    ARRAY(int) lines; // by index
} ListLines;

// A number has a Place only among the nodes, and only if it was not spelled as it would be written.
struct SourceMap {
    Map slots, nodes; // of Place
    Map lists;        // of ListLines
};

json_t *slot_value(Slot slot) {
    return slot.key ? json_object_get(slot.container, slot.key) : json_array_get(slot.container, slot.index);
}

static Buffer slot_key(Slot slot) {
    Buffer key = {0};
    buffer_append(&key, &slot.container, sizeof slot.container);
    buffer_append(&key, slot.key ? slot.key : (const char *)&slot.index,
                  slot.key ? strlen(slot.key) : sizeof slot.index);
    return key;
}

static const Place *slot_place(const SourceMap *source, Slot slot) {
    if (!source)
        return NULL;
    AUTO_BUFFER Buffer key = slot_key(slot);
    return map_get(&source->slots, key.data, key.length);
}

static const Place *node_place(const SourceMap *source, const json_t *node) {
    return source ? map_get(&source->nodes, &node, sizeof node) : NULL;
}

static int slot_line(const SourceMap *source, Slot slot) {
    if (source && !slot.key) {
        const ListLines *list = map_get(&source->lists, &slot.container, sizeof slot.container);
        return list && slot.index < list->lines.count ? list->lines.items[slot.index] : 0;
    }
    const Place *place = slot_place(source, slot);
    return place ? place->line : 0;
}

static void place_free(Place *place) {
    if (place)
        json_decref(place->kept);
    free(place);
}

static void put(Map *map, const void *key, size_t length, const json_t *kept, int line, const char *spelling) {
    size_t size = spelling ? strlen(spelling) : 0;
    Place *place = memory_new(1, sizeof(Place) + size + 1);
    place->kept = json_incref((json_t *)kept);
    place->line = line;
    memcpy(place->spelling, spelling ? spelling : "", size);
    place_free(map_get(map, key, length));
    map_put(map, key, length, place);
}

SourceMap *source_new(void) {
    return NEW(SourceMap);
}

static void note_list_line(SourceMap *source, Slot slot, int line) {
    ListLines *list = map_get(&source->lists, &slot.container, sizeof slot.container);
    if (!list) {
        map_put(&source->lists, &slot.container, sizeof slot.container, list = NEW(ListLines));
        list->kept = json_incref((json_t *)slot.container);
    }
    while (list->lines.count <= slot.index)
        array_push(&list->lines, 0);
    list->lines.items[slot.index] = line;
}

static bool is_usual_spelling(const json_t *value, const char *spelling) {
    if (json_is_boolean(value))
        return text_equal(spelling, json_is_true(value) ? "true" : "false");
    const char *digits = spelling + (*spelling == '-');
    return json_is_integer(value) && !digits[strspn(digits, "0123456789")] &&
           (*digits != '0' || text_equal(spelling, "0"));
}

void source_note(SourceMap *source, Slot slot, int line, const char *spelling) {
    if (!source)
        return;
    const json_t *value = slot_value(slot);
    if (spelling && is_usual_spelling(value, spelling))
        spelling = NULL;
    if (spelling && json_is_number(value))
        put(&source->nodes, &value, sizeof value, value, line, spelling);
    if (!json_is_boolean(value))
        spelling = NULL;
    if (!slot.key)
        note_list_line(source, slot, line);
    if (slot.key || spelling) {
        AUTO_BUFFER Buffer key = slot_key(slot);
        put(&source->slots, key.data, key.length, slot.container, line, spelling);
    }
}

void source_note_document(SourceMap *source, json_t *document, int line) {
    if (source)
        put(&source->nodes, &document, sizeof document, document, line, NULL);
}

void source_note_copy(SourceMap *source, Slot copy, Slot original) {
    const Place *place = json_is_boolean(slot_value(original)) ? slot_place(source, original) : NULL;
    int line = slot_line(source, original);
    if (line)
        source_note(source, copy, line, place && *place->spelling ? place->spelling : NULL);
}

json_t *source_copy(const SourceMap *source, const json_t *value) {
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref((json_t *)value);
    json_t *copy = json_is_object(value) ? json_object() : json_array(), *member;
    const char *key;
    json_object_foreach ((json_t *)value, key, member) {
        json_object_set_new(copy, key, source_copy(source, member));
        source_note_copy((SourceMap *)source, (Slot){copy, key}, (Slot){value, key});
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_append_new(copy, source_copy(source, json_array_get(value, i)));
        source_note_copy((SourceMap *)source, (Slot){copy, NULL, i}, (Slot){value, NULL, i});
    }
    return copy;
}

// The slot that the start of *field names, which is then skipped. A key may hold dots, as a label's does, or stand
// in brackets.
static Slot next_slot(const json_t *node, const char **field) {
    bool bracketed = **field == '[';
    const char *start = *field + (bracketed || **field == '.');
    if (json_is_array(node)) {
        char *end;
        size_t index = strtoul(start, &end, 10);
        *field = end + (*end == ']');
        return (Slot){end == start ? NULL : node, NULL, index};
    }
    for (const char *end = start; *end;) {
        end += 1 + strcspn(end + 1, bracketed ? "]" : ".[");
        if (json_object_getn(node, start, end - start)) {
            AUTO_FREE char *key = text_slice(start, end - start);
            *field = end + (*end == ']');
            return (Slot){node, json_object_iter_key(json_object_iter_at((json_t *)node, key))};
        }
    }
    return (Slot){0};
}

int source_line(const SourceMap *source, const json_t *document, const char *field) {
    const Place *place = node_place(source, document);
    int line = place ? place->line : 0;
    for (const json_t *node = document; *field && (json_is_object(node) || json_is_array(node));) {
        Slot slot = next_slot(node, &field);
        node = slot_value(slot);
        line = slot_line(source, slot) ?: line;
    }
    return line;
}

void source_locate(const SourceMap *source, const json_t *document, Faults *faults, size_t first) {
    Fault *items = faults->list.items;
    for (size_t i = first; i < faults->list.count; i++) {
        Fault fault = items[i];
        fault.line = fault.line ? fault.line : source_line(source, document, fault.field);
        size_t at = i;
        for (; at > first && items[at - 1].line > fault.line; at--)
            items[at] = items[at - 1];
        items[at] = fault;
    }
}

const char *source_spelling(const SourceMap *source, const json_t *number) {
    const Place *place = node_place(source, number);
    return place && *place->spelling ? place->spelling : NULL;
}

char *source_text(const SourceMap *source, Slot slot) {
    const json_t *value = slot_value(slot);
    const Place *place = json_is_boolean(value) ? slot_place(source, slot) : node_place(source, value);
    return place && *place->spelling ? text_copy(place->spelling) : doc_scalar_text(value);
}

void source_free(SourceMap *source) {
    if (!source)
        return;
    map_each (entry, &source->slots)
        place_free(entry->value);
    map_each (entry, &source->nodes)
        place_free(entry->value);
    map_each (entry, &source->lists) {
        AUTO_FREE ListLines *list = entry->value;
        json_decref(list->kept);
        array_free(&list->lines);
    }
    map_free(&source->lists);
    map_free(&source->slots);
    map_free(&source->nodes);
    free(source);
}
