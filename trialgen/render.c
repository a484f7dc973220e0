#include "trialgen/render.h"

#include <string.h>

#include "base/text.h"
#include "trialgen/fields.h"
#include "trialgen/template.h"

#define PARAMETER_PREFIX "trialParameters."

static void copy_members(json_t *to, const json_t *from, const char *const *names) {
    for (; *names; names++)
        if (json_object_get(from, *names))
            json_object_set_new(to, *names, json_deep_copy(json_object_get(from, *names)));
}

// In a job, $$ is one $. The short form is written for a program, often a shell, so there only $$( is an escape.
static void keep_dollars(json_t *word) {
    AUTO_BUFFER Buffer kept = {0};
    const char *text = json_string_value(word);
    for (const char *pair; text && (pair = strstr(text, "$$")); text = pair + 2) {
        buffer_append(&kept, text, pair + 2 - text);
        if (pair[2] != '(' && !text_starts_with(pair + 1, "${trial"))
            buffer_add(&kept, "$$");
    }
    if (!kept.length)
        return;
    buffer_add(&kept, text);
    json_string_set_nocheck(word, kept.data);
}

static json_t *short_form_job(const json_t *template) {
    const char *name = doc_text(template, "primaryContainerName");
    json_t *container = json_pack("{s:s}", "name", name ? name : "training");
    copy_members(container, template, CHOICES("image", "command", "workingDir", "env", "resources"));
    json_t *entry;
    size_t i;
    json_array_foreach (doc_get(container, "command"), i, entry)
        keep_dollars(entry);
    json_array_foreach (doc_get(container, "env"), i, entry)
        keep_dollars(doc_get(entry, "value"));
    json_t *spec = json_pack("{s:i}", "backoffLimit", 0);
    copy_members(spec, template, CHOICES("backoffLimit", "activeDeadlineSeconds"));
    json_object_set_new(spec, "template",
                        json_pack("{s:{s:s, s:[o]}}", "spec", "restartPolicy", "Never", "containers", container));
    return json_pack("{s:s, s:s, s:{}, s:o}", "apiVersion", "batch/v1", "kind", "Job", "metadata", "spec", spec);
}

// PAI-DLC writes some mappings as JSON text. They are parsed first, so that a value cannot change their structure.
static void parse_embedded_json(json_t *value, DocLimits limits) {
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        const char *text = json_string_value(member);
        size_t length;
        Error error;
        bool embedded = text && (text_equal(key, "Envs") || text_equal(key, "Default")) &&
                        text[strspn(text, " \n")] == '{' && placeholder_find(text, &length);
        json_t *parsed = embedded ? template_parse(text, limits, &error) : NULL;
        if (parsed)
            json_object_set_new(value, key, parsed);
        else
            parse_embedded_json(member, limits);
    }
}

json_t *template_job(const json_t *template, const RenderInput *input, Faults *faults) {
    if (doc_get(template, "command"))
        return short_form_job(template);
    Error error = {.message = "was not found"};
    json_t *job = doc_get(template, "trialSpec") ? json_deep_copy(doc_get(template, "trialSpec"))
                  : input->config_map_text       ? template_parse(input->config_map_text, input->limits, &error)
                                                 : NULL;
    if (!job && error.line)
        faults_error(faults, "configMap", "line %d of the template: %s", error.line, error.message);
    else if (!job)
        faults_error(faults, "configMap", "the template %s", error.message);
    else if (!doc_get(job, "apiVersion"))
        parse_embedded_json(job, input->limits);
    return job;
}

static void add_members(json_t *values, const char *name, const json_t *members) {
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)members, key, member) {
        AUTO_FREE char *reference = text_format("trialSpec.%s[%s]", name, key), *text = doc_scalar_text(member);
        json_object_set_new(values, reference, doc_string(text));
    }
}

static json_t *job_values(const json_t *job, const RenderInput *input) {
    json_t *values =
        json_pack("{s:s*, s:s*, s:s*, s:s*}", "trialSpec.Name", input->trial, "trialSpec.Namespace", input->namespace,
                  "trialSpec.Kind", doc_text(job, "kind"), "trialSpec.APIVersion", doc_text(job, "apiVersion"));
    json_object_set_new(values, "trialSpec.Seed", json_sprintf("%lld", (long long)input->seed));
    add_members(values, "Labels", doc_get(job, "metadata.labels"));
    add_members(values, "Annotations", doc_get(job, "metadata.annotations"));
    return values;
}

static void set_parameter(json_t *values, const char *name, json_t *value) {
    AUTO_FREE char *key = text_format(PARAMETER_PREFIX "%s", name);
    json_object_set(values, key, value);
}

json_t *template_values(const json_t *template, const json_t *job, const RenderInput *input, Faults *faults) {
    json_t *values = job_values(job, input), *entry;
    json_auto_t *assigned = json_object();
    const json_t *declared = doc_get(template, "trialParameters");
    size_t i;
    json_array_foreach (input->assignments, i, entry) {
        json_object_set(assigned, doc_text(entry, "name"), doc_get(entry, "value"));
        if (!json_array_size(declared))
            set_parameter(values, doc_text(entry, "name"), doc_get(entry, "value"));
    }
    json_array_foreach (declared, i, entry) {
        const char *name = doc_text(entry, "name"), *reference = doc_text(entry, "reference");
        if (!name || !reference)
            continue;
        json_t *value = json_object_get(assigned, reference);
        if (text_starts_with(reference, "${trialSpec.") && text_ends_with(reference, "}") &&
            !(value = json_object_getn(values, reference + 2, strlen(reference) - 3)))
            faults_error(faults, place_of(place_at("trialParameters", i).text, "reference").text,
                         "%s does not exist; there are Name, Namespace, Seed, Kind, APIVersion, and Labels[KEY] and "
                         "Annotations[KEY] for the keys in the template's metadata",
                         reference);
        set_parameter(values, name, value ? value : json_null());
    }
    return values;
}

static json_t *resolve(const JobKind *kind, const json_t *job, const json_t *values, Faults *faults) {
    json_auto_t *by_name = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)values, key, value)
        if (text_starts_with(key, PARAMETER_PREFIX) && json_is_string(value))
            json_object_set(by_name, key + strlen(PARAMETER_PREFIX), value);
    json_t *resolved = kind->resolve(job, by_name, faults);
    if (resolved)
        scalars_settle(resolved, NULL, true);
    return resolved;
}

json_t *template_fill(const json_t *template, const json_t *job, const json_t *values, const RenderInput *input,
                      Faults *faults) {
    AUTO_FAULTS Faults own = {0};
    Substitution substitution = {values, !doc_get(template, "command"), doc_text(template, "primaryContainerName"),
                                 input->limits.bytes, &own};
    json_auto_t *filled = substitute(&substitution, job);
    faults_merge(faults, "", &own);
    if (own.errors)
        return NULL;
    const JobKind *kind = kind_find(filled);
    scalars_settle(filled, NULL, kind && kind->lower);
    if (kind && kind->resolve)
        return resolve(kind, filled, values, faults);
    if (kind && !kind->to_kubernetes) {
        json_t *metadata = doc_ensure_object(filled, "metadata");
        json_object_set_new(metadata, "name", doc_string(input->trial));
        json_object_set_new(metadata, "namespace", doc_string(input->namespace));
    }
    return TAKE(filled);
}

json_t *render_job(const json_t *template, const RenderInput *input, Error *error) {
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *job = template_job(template, input, &faults);
    json_auto_t *values = job ? template_values(template, job, input, &faults) : NULL;
    json_auto_t *filled = job ? template_fill(template, job, values, input, &faults) : NULL;
    return faults_pass(&faults, error) ? TAKE(filled) : NULL;
}
