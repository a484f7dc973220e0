#include "server/cli/manifest_file.h"

#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/cli/objects.h"
#include "server/cli/print.h"
#include "server/cli/racetrack.h"
#include "server/spec/admit.h"

static const struct {
    const char *kind;
    json_t *(*admit)(const json_t *document, const Admission *admission, Faults *faults);
} kinds[] = {{"Experiment", admit_experiment}, {"ConfigMap", admit_config_map}, {"Secret", admit_secret}};

static int kind_of(const json_t *document) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(doc_text(document, "kind"), kinds[i].kind))
            return (int)i;
    return -1;
}

bool manifest_is_experiment(const json_t *document) {
    return text_equal(doc_text(document, "kind"), "Experiment");
}

static bool read_documents(ManifestFile *file, const char *path, DocLimits limits, Error *error) {
    AUTO_BUFFER Buffer text = {.limit = limits.bytes};
    bool piped = text_equal(path, "-");
    if (!(piped ? file_read_open(STDIN_FILENO, file->name, &text, error) : file_read(path, &text, error)))
        return false;
    // The folder of a shell's <(...) would be /dev/fd.
    AUTO_FREE char *copy = text_copy(path);
    file->folder = realpath(
        piped || text_starts_with(path, "/dev/fd/") || text_equal(path, "/dev/stdin") ? "." : dirname(copy), NULL);
    if (!file->folder)
        return error_errno(error, "cannot find its folder");
    json_auto_t *parsed = doc_parse_all(buffer_text(&text), text.length, limits, &file->source, error);
    if (!parsed)
        return false;
    size_t i;
    json_t *document;
    json_array_foreach (parsed, i, document) {
        json_t *items = doc_get(document, "items");
        if (text_equal(doc_text(document, "kind"), "List") && json_is_array(items))
            json_array_extend(file->documents, items);
        else
            json_array_append(file->documents, document);
    }
    return json_array_size(file->documents) || error_set(error, ERROR_INVALID, "there is no manifest in it");
}

static void check_document(json_t *document, const char *namespace, Faults *faults) {
    const char *kind = doc_text(document, "kind"), *own = doc_text(document, "metadata.namespace");
    if (!json_is_object(document))
        faults_error(faults, "", "a manifest is a mapping with apiVersion, kind and so on, not %s",
                     doc_type_name(document));
    else if (!kind)
        faults_error(faults, "kind", "is required: Experiment, ConfigMap or Secret");
    else if (kind_of(document) < 0)
        faults_error(faults, "kind", "must be Experiment, ConfigMap or Secret, not \"%s\"", kind);
    else if (namespace && own && *own && !text_equal(own, namespace))
        faults_error(faults, "metadata.namespace", "is \"%s\", but --namespace says \"%s\"", own, namespace);
    else if (namespace)
        json_object_set_new(doc_get(document, "metadata"), "namespace", doc_string(namespace));
}

bool manifest_file_load(ManifestFile *file, const char *path, const char *namespace, const Config *config) {
    *file = (ManifestFile){.name = text_equal(path, "-") ? "<stdin>" : path, .documents = json_array()};
    Error error;
    if (!read_documents(file, path, config->limits.document, &error)) {
        AUTO_FAULTS Faults faults = {0};
        faults_error(&faults, error.field, "%s", error.message);
        faults.list.items[0].line = error.line;
        print_faults(file->folder ? file->name : "trimpot", &faults);
        return false;
    }
    bool ok = true;
    for (size_t i = 0, count = json_array_size(file->documents); i < count; i++) {
        json_t *document = json_array_get(file->documents, i);
        AUTO_FAULTS Faults faults = {0};
        check_document(document, namespace, &faults);
        racetrack_load_files(file, document, config->limits.document, &faults);
        ok &= manifest_file_report(file, document, &faults);
    }
    return ok;
}

void manifest_file_free(ManifestFile *file) {
    free(file->folder);
    json_decref(file->documents);
    source_free(file->source);
    *file = (ManifestFile){0};
}

void manifest_file_annotate(ManifestFile *file) {
    json_auto_t *ours = json_pack("{s:o, s:o*}", "trimpot/directory", doc_string(file->folder), "trimpot/path",
                                  doc_string(getenv("PATH")));
    size_t i;
    json_t *document;
    json_array_foreach (file->documents, i, document) {
        if (!manifest_is_experiment(document))
            continue;
        // What has the wrong type is left for admission to refuse.
        json_t *metadata = doc_get(document, "metadata"), *annotations = doc_get(metadata, "annotations");
        if (!annotations || json_is_null(annotations))
            json_object_set_new(metadata, "annotations", json_object());
        json_object_update_missing(doc_get(metadata, "annotations"), ours);
    }
}

bool manifest_file_report(const ManifestFile *file, const json_t *document, Faults *faults) {
    source_locate(file->source, document, faults, 0);
    print_faults(file->name, faults);
    return !faults->errors;
}

char *manifest_file_config_map(void *file, const char *namespace, const char *name, const char *key) {
    size_t i;
    json_t *document;
    json_array_foreach (((const ManifestFile *)file)->documents, i, document)
        if (text_equal(doc_text(document, "kind"), "ConfigMap") &&
            text_equal(object_address(document).namespace, namespace) &&
            text_equal(doc_text(document, "metadata.name"), name))
            return doc_scalar_text(json_object_get(doc_get(document, "data"), key));
    return NULL;
}

json_t *manifest_file_admit(const ManifestFile *file, const json_t *document, const Config *config, Faults *faults) {
    Admission admission = {.config = config,
                           .namespace = "default",
                           .source = file->source,
                           .offline = true,
                           .read_config_map = manifest_file_config_map,
                           .context = (void *)file};
    return kinds[kind_of(document)].admit(document, &admission, faults);
}
