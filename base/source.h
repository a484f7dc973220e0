// Where the nodes of parsed documents stood in their text, and how bare values were spelled there.
// A map keeps the nodes that it knows alive, and does not know other copies than its own. Every function accepts a NULL
// map.
#pragma once

#include <jansson.h>

#include "base/faults.h"

typedef struct SourceMap SourceMap;

// A member of a mapping; with a NULL key, an entry of a list.
typedef struct {
    const json_t *container;
    const char *key;
    size_t index;
} Slot;

// The line of a field such as spec.parameters[0].name in `document`, or of its nearest parent; 0 if unknown.
int source_line(const SourceMap *source, const json_t *document, const char *field);
// Gives a line to each fault that has none, from position `first` on, and sorts those faults by line.
void source_locate(const SourceMap *source, const json_t *document, Faults *faults, size_t first);
// A bare number as its author spelled it, such as 0.10 or 1e-3, borrowed. NULL if unknown, or plain digits.
const char *source_spelling(const SourceMap *source, const json_t *number);
// The string, number or boolean in `slot` as its author spelled it, for the caller to free; NULL for anything else.
char *source_text(const SourceMap *source, Slot slot);
// A deep copy of `value` whose nodes the map then knows too, so one thread at a time may use a map.
json_t *source_copy(const SourceMap *source, const json_t *value);
void source_free(SourceMap *source);

// For parsers. `spelling` is NULL unless the slot holds a bare number or boolean.
SourceMap *source_new(void);
void source_note(SourceMap *source, Slot slot, int line, const char *spelling);
void source_note_document(SourceMap *source, json_t *document, int line);
void source_note_copy(SourceMap *source, Slot copy, Slot original);

// Borrowed; NULL if the slot is empty.
json_t *slot_value(Slot slot);
