// The stages of rendering. Private to this folder.
#pragma once

#include "trialgen/render.h"

// Starts a string that was an unquoted placeholder in a template's text, and so may become a number. UTF-8 forbids it.
#define UNQUOTED_MARK "\xff"

// The first ${trialParameters.NAME} or ${trialSpec.NAME} in `text`, and its length; NULL if there is none.
const char *placeholder_find(const char *text, size_t *length);
// Borrowed from what template_values gave; NULL if it is not declared or not closed.
json_t *placeholder_value(const json_t *values, const char *placeholder, size_t length);

// Parses a template's YAML or JSON text with its placeholders intact, wherever they stand.
json_t *template_parse(const char *text, DocLimits limits, Error *error);
// The job that `command`, `trialSpec` or the ConfigMap's text describes, with its placeholders, as a new value.
json_t *template_job(const json_t *template, const RenderInput *input, Faults *faults);
// What each placeholder stands for, by its text between the braces: a string, or null if the parameter is inactive.
json_t *template_values(const json_t *template, const json_t *job, const RenderInput *input, Faults *faults);
// The same for the check's sample, with every conditional parameter inactive.
json_t *template_inactive_values(const json_t *template, const json_t *job, const RenderCheck *check);
// Renders what template_job gave. NULL if it adds an error. Fields are relative to the job.
json_t *template_fill(const json_t *template, const json_t *job, const json_t *values, const RenderInput *input,
                      Faults *faults);

typedef struct {
    const json_t *values;
    bool from_katib;       // written for Katib's implicit `sh -c`
    const char *container; // the primary one, which had that shell; NULL if it is not known yet
    size_t room;           // bytes that values may still add
    Faults *faults;
} Substitution;

json_t *substitute(Substitution *substitution, const json_t *job);

// Gives scalars the type that their field needs: text for a bare number in `args`, a number for "2" in `replicas`.
// Without `known_kind` it only settles unquoted placeholders. `source` may be NULL.
void scalars_settle(json_t *job, const SourceMap *source, bool known_kind);
// Whether a field of this name maps variables' names to values.
bool scalars_are_variables(const char *field);
