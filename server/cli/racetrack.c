#include "server/cli/racetrack.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "trialgen/kinds/kinds.h"
#include "trialgen/kinds/racetrack.h"
#include "trialgen/render.h"

#define MANIFEST "spec.trialTemplate.trialSpec"
#define SPACES " \t\r"

static bool read_beside(const ManifestFile *file, const char *name, Buffer *content, Error *error) {
    AUTO_FREE char *path = *name == '/' ? text_copy(name) : text_format("%s/%s", file->folder, name);
    return file_read(path, content, error);
}

static json_t *load_base(const ManifestFile *file, const char *name, DocLimits limits, Error *error) {
    AUTO_BUFFER Buffer text = {.limit = limits.bytes};
    if (*name == '/')
        error_fill(error, ERROR_INVALID, "", "must be a relative path");
    else if (read_beside(file, name, &text, error)) {
        SourceMap *source;
        json_auto_t *documents = doc_parse_all(buffer_text(&text), text.length, limits, &source, error);
        render_keep_spellings(documents, source);
        source_free(source);
        json_t *base = json_array_get(documents, 0);
        if (documents && (json_array_size(documents) != 1 || !json_is_object(base)))
            error_fill(error, ERROR_INVALID, "", "%s must hold one mapping", name);
        else if (doc_text(base, "extends"))
            error_fill(error, ERROR_INVALID, "", "%s cannot itself extend another manifest", name);
        else if (documents)
            return json_incref(base);
        else
            error_fill(error, error->code, "", "%s:%d: %s", name, error->line, error->message);
    }
    return NULL;
}

// In place, so that the manifest's own values keep their lines.
static void inherit(json_t *manifest, json_t *base) {
    const char *key;
    json_t *value;
    json_object_foreach (base, key, value) {
        json_t *own = json_object_get(manifest, key);
        if (!own)
            json_object_set(manifest, key, value);
        else if (json_is_object(own))
            inherit(own, value);
    }
}

static char *trim(char *text, const char *characters) {
    text += strspn(text, characters);
    for (size_t length = strlen(text); length && strchr(characters, text[length - 1]);)
        text[--length] = 0;
    return text;
}

// Lines of NAME=VALUE, with the quotes round a value removed, as Racetrack's client reads them.
static json_t *parse_variables(Buffer *content, Error *error) {
    json_auto_t *valid = json_stringn(buffer_text(content), content->length), *variables = json_object();
    if (!valid || strlen(buffer_text(content)) != content->length) {
        error_fill(error, ERROR_MALFORMED, "", "the file is not UTF-8 text; save it as UTF-8");
        return NULL;
    }
    char *rest = content->data;
    rest += rest && text_starts_with(rest, "\xef\xbb\xbf") ? 3 : 0;
    for (int number = 1; rest; number++) {
        char *value = trim(strsep(&rest, "\n"), SPACES);
        if (!*value || strchr("#;", *value))
            continue;
        value += text_starts_with(value, "export ") ? strlen("export ") : 0;
        const char *name = trim(strsep(&value, "=:"), SPACES);
        if (!value || !*name || strpbrk(name, SPACES)) {
            error_fill(error, ERROR_MALFORMED, "", "line %d of the file is not NAME=VALUE", number);
            return NULL;
        }
        json_object_set_new(variables, name, json_string(trim(trim(trim(value, SPACES), "\""), "'")));
    }
    return TAKE(variables);
}

static void load_secret(ManifestFile *file, json_t *experiment, const RacetrackSecret *secret, DocLimits limits,
                        Faults *faults) {
    json_t *manifest = doc_get(experiment, MANIFEST), *labels = doc_get(manifest, "labels");
    const char *path = doc_text(manifest, secret->file_field), *owner = doc_text(experiment, "metadata.name");
    owner = owner ? owner : doc_text(experiment, "metadata.generateName");
    if (!path || !owner || json_object_get(labels, secret->label) ||
        (labels && !json_is_object(labels) && !json_is_null(labels)))
        return;
    AUTO_BUFFER Buffer content = {.limit = limits.bytes};
    AUTO_FREE char *field = text_format(MANIFEST ".%s", secret->file_field),
                   *name = text_format("%s-%s-env", owner, secret->stage);
    Error error;
    json_t *variables = read_beside(file, path, &content, &error) ? parse_variables(&content, &error) : NULL;
    if (!variables) {
        faults_error(faults, field, "%s", error.message);
        return;
    }
    json_object_set_new(doc_ensure_object(manifest, "labels"), secret->label, json_string(name));
    json_array_append_new(file->documents,
                          json_pack("{s:s, s:s, s:{s:s, s:s*}, s:o}", "apiVersion", "v1", "kind", "Secret", "metadata",
                                    "name", name, "namespace", doc_text(experiment, "metadata.namespace"), "stringData",
                                    variables));
}

void racetrack_load_files(ManifestFile *file, json_t *experiment, DocLimits limits, Faults *faults) {
    json_t *manifest = doc_get(experiment, MANIFEST);
    if (kind_find(manifest) != &RACETRACK_JOB)
        return;
    if (doc_text(manifest, "extends")) {
        Error error = {0};
        json_auto_t *base = load_base(file, doc_text(manifest, "extends"), limits, &error);
        if (!base) {
            faults_error(faults, MANIFEST ".extends", "%s", error.message);
            return;
        }
        inherit(manifest, base);
        json_object_del(manifest, "extends");
    }
    for (int stage = 0; stage < RACETRACK_STAGES; stage++)
        load_secret(file, experiment, &RACETRACK_SECRETS[stage], limits, faults);
}
