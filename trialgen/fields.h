// Checks the mappings of a job against tables of their fields. Unlike schema_read, it leaves the job as it is, since a
// cluster gets all of it, and notes the fields that a plan leaves out. Private to this folder.
#pragma once

#include "base/schema.h"
#include "trialgen/plan.h"

typedef struct {
    Plan *plan;
    Faults *faults;
    bool lenient; // an unknown field is a warning, since a newer operator may know it
} Lowering;

typedef enum {
    HOLDS_ANY,
    HOLDS_TEXT,
    HOLDS_INTEGER,
    HOLDS_BOOLEAN,
    HOLDS_MAP,
    HOLDS_LIST,
    HOLDS_TEXT_LIST,
    HOLDS_TEXT_MAP,
    HOLDS_QUANTITY, // such as 500m or 2Gi
} JobFieldType;

typedef struct {
    const char *name;
    JobFieldType type;
    bool required;
    const char *unused;         // why the plan leaves it out, for a warning
    int64_t least, most;        // of an integer; a `most` of 0 is the largest of 32 bits
    const char *const *choices; // NULL-terminated
} JobField;

#define CLUSTER_ONLY "has no effect outside Kubernetes"

typedef struct {
    char text[256];
} Place;

// The path of a member or an element. An empty `parent` is the top.
Place place_of(const char *parent, const char *name);
Place place_at(const char *parent, size_t index);

// `fields` ends with an empty entry. `cluster_only`, which may be NULL, names further fields of any type that only a
// cluster honours. A null member counts as absent. False if `object` is not a mapping.
bool fields_check(const Lowering *lowering, const json_t *object, const char *place, const JobField *fields,
                  const char *const *cluster_only);
// The same for a member that may be absent. Returns it if it is a mapping.
const json_t *fields_check_member(const Lowering *lowering, const json_t *parent, const char *place, const char *name,
                                  const JobField *fields);

// schema_suggest, among the keys of `object`.
char *suggest_key(const char *name, const json_t *object);

// False, and 0, for anything but a quantity that is not negative.
bool quantity_read(const json_t *value, double *amount);
bool variable_name_check(const Lowering *lowering, const char *name, const char *place);
// For a {name: text} mapping, which may be NULL.
void variables_check(const Lowering *lowering, const json_t *variables, const char *place);
// Whether all of `text` matches a POSIX extended regular expression.
bool text_matches(const char *text, const char *pattern);
