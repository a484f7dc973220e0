// Kubernetes label and field selectors. Pure functions.
#pragma once

#include "base/json.h"
#include "base/memory.h"

typedef enum { TEST_IN, TEST_NOT_IN, TEST_PRESENT, TEST_ABSENT, TEST_ABOVE, TEST_BELOW } SelectorTest;

typedef struct {
    char *key; // a label, or a dotted path
    bool is_field;
    SelectorTest test;
    ARRAY(char *) values;
} Requirement;

// All of its requirements must hold. All zeros selects everything.
typedef ARRAY(Requirement) Selector;

// Each adds to the selector; `text` may be NULL. `fields` lists the paths that may be tested, NULL-terminated.
bool selector_add_labels(Selector *selector, const char *text, Error *error);
bool selector_add_fields(Selector *selector, const char *text, const char *const *fields, Error *error);
void selector_free(Selector *selector);

bool selector_matches(const Selector *selector, const json_t *object);
// The one value that the selector allows for a label or a field, borrowed; NULL if it allows several.
const char *selector_label(const Selector *selector, const char *label);
const char *selector_field(const Selector *selector, const char *field);
