// Admission: turns what a user wrote into a complete, valid manifest, or lists everything that is wrong with it.
#pragma once

#include "base/faults.h"
#include "base/schema.h"
#include "base/yaml.h"
#include "server/config/config.h"

typedef struct {
    const Config *config;
    const char *namespace;   // for a manifest that names none
    const SourceMap *source; // for lines and spellings; may be NULL
    FieldValidation fields;
    // Without a service, what only a service or a cluster can supply (a ConfigMap, an image) is a warning.
    bool offline;
    // The text under a ConfigMap's key, for the caller to free; NULL if there is none. The function may be NULL.
    char *(*read_config_map)(void *context, const char *namespace, const char *name, const char *key);
    void *context;
} Admission;

// Each returns a new manifest with defaults filled in, `generateName` resolved and no status; or NULL if it added an
// error to `faults`. Admitting a result again gives the same result. Of the metadata they keep name, generateName,
// namespace, labels and annotations.
json_t *admit_experiment(const json_t *document, const Admission *admission, Faults *faults);
json_t *admit_config_map(const json_t *document, const Admission *admission, Faults *faults);
// Whether given as `data` or `stringData`, the values end up in `data`, in base64.
json_t *admit_secret(const json_t *document, const Admission *admission, Faults *faults);

// An error, showing both values, for each difference between two admitted Experiments that is not an allowed edit.
void admit_update(const json_t *before, const json_t *after, Faults *faults);
