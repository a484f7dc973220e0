// The shape of a document, declared once as constant tables: for reading it with every fault named, and for
// describing it as JSON Schema. Pure functions.
#pragma once

#include "base/json.h"
#include "base/source.h"

typedef enum {
    FIELD_TEXT,    // a bare number or boolean becomes text, as it was spelled
    FIELD_NUMERAL, // a finite number, quoted or bare, kept as text
    FIELD_INTEGER, // these three may be quoted
    FIELD_NUMBER,
    FIELD_BOOLEAN,
    FIELD_OBJECT, // has `members`; without them, any mapping
    FIELD_LIST,   // of `item`
    FIELD_MAP,    // from any keys to `item`
    FIELD_ANY,
} FieldType;

typedef struct Field Field;
struct Field { // NOLINT(clang-analyzer-optin.performance.Padding): tables give the first three by position
    const char *name;
    FieldType type;
    const char *description;
    const Field *members; // ends with {0}
    const Field *item;
    bool required;                            // text or a list must then not be empty either
    bool or_list;                             // for an object: a list of such objects will do too
    bool ignored;                             // accepted, and left out of the result
    const char *otherwise;                    // the default, as JSON
    const char *const *choices;               // for text, NULL-terminated
    const char *const *(*list_choices)(void); // the same, from a registry
    int64_t min, max;                         // for an integer; no bounds if both are 0
};

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ITEM(...) (&(const Field){.type = __VA_ARGS__})

typedef enum { FIELDS_STRICT, FIELDS_WARN, FIELDS_IGNORE } FieldValidation;

typedef struct {
    const SourceMap *source; // may be NULL
    FieldValidation unknown; // what an unknown member costs; it is always left out
    Faults *faults;
    bool exact_types; // for what programs send: no number is quoted, and no text is bare
} SchemaReader;

// A new mapping in which every value has its declared type, with defaults filled in and nulls left out. A faulty
// member is left out, and a faulty entry of a list becomes null, so that the rest can still be checked.
json_t *schema_read(const Field *members, const json_t *document, const SchemaReader *reader);

// With `as_written`, JSON Schema for what people may write, such as a bare number for text. Otherwise an OpenAPI 3.0
// schema of what schema_read returns.
json_t *schema_describe(const Field *field, bool as_written);

// `; did you mean "NAME"?`, or else the whole list if it is short, to end a message about an unknown name.
char *schema_suggest(const char *name, const char *const *known);
