// What the parts of admission share.
//
// A manifest is first read by its schema, and then checked against the rules. So that one pass finds every fault,
// the rules also run on a manifest with faults of shape, and what they say about those fields is dropped.
#pragma once

#include "server/spec/admit.h"
#include "server/spec/spec.h"

typedef struct {
    const Admission *admission;
    const json_t *document; // as written
    json_t *manifest;
    Faults shape, rules; // the warnings of `shape` are about unknown fields
} Check;

// Reads `document` by its schema, and checks and completes its metadata.
Check check_begin(const Field *schema, const json_t *document, const Admission *admission);
// Frees the check, and returns the manifest unless it adds an error to `faults`.
json_t *check_end(Check *check, Faults *faults);
// Whether nothing at `field` or under it has had an error of shape; for check_is_sound, an error of any kind.
bool check_has_shape(const Check *check, const char *field);
bool check_is_sound(const Check *check, const char *field);

// Letters, digits and hyphens as in a host name, which is also what makes a name safe as a folder's.
void check_label_name(const char *name, const char *field, size_t longest, Faults *faults);
// The rules of spec.trialTemplate, tried on sample trials of `spec`; that is NULL if the space is unknown.
void check_template(Check *check, const ExperimentSpec *spec);
