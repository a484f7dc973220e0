// Whom a token stands for, and what they may do. A Caller lasts as long as its Tokens, and threads share it.
#pragma once

#include "base/clock.h"
#include "base/json.h"

// From the reader on, each role may do all that the one before it may.
typedef enum { ROLE_NONE, ROLE_TRIAL, ROLE_READER, ROLE_WORKER, ROLE_EDITOR, ROLE_OWNER } Role;
// By Role, NULL-terminated.
extern const char *const role_names[];

typedef struct {
    Role role;
    char *name;
    char **namespaces;       // NULL-terminated; NULL for all
    Micros created, expires; // 0 for the data folder's own tokens, and for never
    char *created_by;
    _Atomic bool revoked; // the one field that changes
} Caller;

// Neither expired nor revoked.
bool caller_is_valid(const Caller *caller);
bool caller_reaches(const Caller *caller, const char *namespace);

// {name, role, namespaces, expires, created, createdBy}, without those that it lacks.
json_t *caller_to_json(const Caller *caller);
// False, with nothing to clear, if `document` is not what caller_to_json gives for a named token.
bool caller_from_json(Caller *caller, const json_t *document);
void caller_clear(Caller *caller);
