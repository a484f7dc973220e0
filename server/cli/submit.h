// Sending the documents of a file to the service: what `run` and `apply` share.
#pragma once

#include "server/cli/manifest_file.h"
#include "server/cli/objects.h"

extern const Flag flag_replace;

typedef struct {
    bool replace;  // an experiment of that name is deleted first
    bool resume;   // an experiment of that name is no longer suspended, unless the document says so
    bool must_run; // an edit is refused if the revision that it begins would run no trial
    bool dry_run;
} SubmitOptions;

typedef struct {
    json_t *object;   // as stored; the caller releases it
    const char *verb; // created, configured, unchanged or replaced
} Submitted;

// Creates the object or updates it, and prints the faults, the warnings and what an edit changed.
ExitStatus submit_document(Submitted *submitted, Client *client, const ManifestFile *file, json_t *document,
                           SubmitOptions options);
