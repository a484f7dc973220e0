// What an allowed edit of an Experiment changes, and what that means for the trials so far. Pure functions, whose
// cost depends on the manifests alone.
#pragma once

#include "server/spec/spec.h"

typedef enum {
    EDIT_SPACE = 1 << 0,
    EDIT_TEMPLATE = 1 << 1,
    EDIT_COLLECTOR = 1 << 2,
    EDIT_ALGORITHM = 1 << 3, // the sampler or its settings
    EDIT_SEARCH = 1 << 4,    // something else that a Search was made with
    EDIT_RANKING = 1 << 5,   // how reports become the losses that a trial ranks by
    EDIT_WARM_START = 1 << 6,
    EDIT_NEW_POINTS = 1 << 7, // the space may hold points that it did not
    EDIT_NEW_REVISION = EDIT_SPACE | EDIT_TEMPLATE | EDIT_COLLECTOR,
} EditKind;

// The experiment before the edit.
typedef struct {
    const ExperimentSpec *spec;
    int64_t revision;
    int64_t trials;        // of every origin
    const json_t *lacking; // as keys, the parameters that some of them lack; may be NULL
} EditSubject;

typedef struct {
    unsigned kinds;
    json_t *changes; // [{field, message, effect}], with an effect only where earlier trials are concerned
    json_t *lacking; // the subject's, after the edit
    Error refusal;   // its code is ERROR_NONE unless earlier trials would be left without a parameter's value
} Edit;

// `after` has passed admit_update.
Edit edit_describe(const EditSubject *subject, const ExperimentSpec *after);
void edit_free(Edit *edit);
#define AUTO_EDIT __attribute__((cleanup(edit_free)))
