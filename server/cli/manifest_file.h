// A file of manifests, as the commands read it. These functions print what is wrong, as FILE:LINE: field: cause.
#pragma once

#include "base/faults.h"
#include "base/yaml.h"
#include "server/config/config.h"

typedef struct {
    const char *name;  // for messages
    char *folder;      // absolute; the working folder for standard input
    json_t *documents; // Experiments, ConfigMaps and Secrets, at least one; those of a `kind: List` are taken out of it
    SourceMap *source;
} ManifestFile;

// `path`, which must outlive the file, is - for standard input. `namespace`, if not NULL, is given to documents that
// name none, and the others must agree with it. Free the file even if this fails.
bool manifest_file_load(ManifestFile *file, const char *path, const char *namespace, const Config *config);
void manifest_file_free(ManifestFile *file);

#define AUTO_MANIFEST_FILE __attribute__((cleanup(manifest_file_free)))

bool manifest_is_experiment(const json_t *document);

// Gives the experiments trimpot/directory and trimpot/path, where they lack them: the file's folder and our PATH.
void manifest_file_annotate(ManifestFile *file);
// Prints faults of one of the file's documents, finding their lines. True if there is no error among them.
bool manifest_file_report(const ManifestFile *file, const json_t *document, Faults *faults);
// Admits one of the documents without a service, taking ConfigMaps from the file. NULL if it adds an error to `faults`.
json_t *manifest_file_admit(const ManifestFile *file, const json_t *document, const Config *config, Faults *faults);
// The text under a key of one of the file's ConfigMaps, for the caller to free; NULL if there is none.
char *manifest_file_config_map(void *file, const char *namespace, const char *name, const char *key);
