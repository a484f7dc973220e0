// Checks a trial template at submission, by rendering a sample, and fills in its defaults.
#include <string.h>

#include "base/text.h"
#include "trialgen/conditions.h"
#include "trialgen/fields.h"
#include "trialgen/gjson.h"
#include "trialgen/images.h"
#include "trialgen/pitfalls.h"

static json_t *assignments_by_name(const RenderCheck *check) {
    json_t *names = json_object(), *entry;
    size_t i;
    json_array_foreach (check->sample.assignments, i, entry)
        json_object_set(names, doc_text(entry, "name"), entry);
    return names;
}

static void check_reference(const json_t *parameters, const char *reference, const char *place, Faults *faults) {
    if (text_starts_with(reference, "${trialSpec.") ? text_ends_with(reference, "}")
                                                    : !!json_object_get(parameters, reference))
        return;
    AUTO_FREE char *hint = faults->errors < FAULTS_KEPT ? suggest_key(reference, parameters) : text_copy("");
    faults_error(faults, place, "there is no parameter \"%s\"%s", reference, hint);
}

static void check_trial_parameters(const json_t *template, const RenderCheck *check, Faults *faults) {
    json_auto_t *parameters = assignments_by_name(check), *names = json_object(), *references = json_object();
    size_t i;
    json_t *entry;
    json_array_foreach (doc_get(template, "trialParameters"), i, entry) {
        const char *name = doc_text(entry, "name"), *reference = doc_text(entry, "reference");
        Place entry_place = place_at("trialParameters", i);
        Place name_place = place_of(entry_place.text, "name"),
              reference_place = place_of(entry_place.text, "reference");
        if (!name || !*name)
            faults_error(faults, name_place.text, "is required");
        else if (strpbrk(name, "{}"))
            faults_error(faults, name_place.text, "cannot hold braces");
        else if (json_object_get(names, name))
            faults_error(faults, name_place.text, "\"%s\" is declared twice", name);
        if (!reference || !*reference)
            faults_error(faults, reference_place.text, "is required");
        else if (json_object_get(references, reference))
            faults_error(faults, reference_place.text, "\"%s\" is referred to twice", reference);
        else if (check->sample.assignments)
            check_reference(parameters, reference, reference_place.text, faults);
        json_object_set(names, name, json_true());
        json_object_set(references, reference, json_true());
    }
}

static void check_conditions(const json_t *template, Faults *faults) {
    for (const char *const *name = CHOICES("successCondition", "failureCondition"); *name; name++) {
        const char *path = doc_text(template, *name);
        Error error;
        if (path && *path && !gjson_check(path, &error))
            faults_error(faults, *name, "%s", error.message);
    }
}

void render_report_faults(const json_t *template, const Faults *of_job, Faults *faults) {
    const json_t *written = doc_get(template, "trialSpec");
    const JobKind *kind = kind_find(written);
    array_each (fault, &of_job->list) {
        AUTO_FREE char *moved = kind && kind->written_field ? kind->written_field(written, fault->field) : NULL;
        const char *field = moved ? moved : fault->field, *place = "trialSpec";
        if (doc_get(template, "command")) {
            place = "";
            for (const char *const *part = CHOICES("spec.template.spec.containers[0].", "spec."); *part; part++)
                field += text_starts_with(field, *part) ? strlen(*part) : 0;
        }
        void (*add)(Faults *, const char *, const char *, ...) = fault->warning ? faults_warning : faults_error;
        if (doc_get(template, "command") || written)
            add(faults, *field ? place_of(place, field).text : place, "%s", fault->message);
        else
            add(faults, "configMap", "%s%s%s", field, *field ? ": " : "", fault->message);
    }
}

json_t *template_inactive_values(const json_t *template, const json_t *job, const RenderCheck *check) {
    json_auto_t *assignments = json_copy((json_t *)check->sample.assignments);
    for (const char *const *name = check->conditional; name && *name; name++)
        json_array_append_new(assignments, json_pack("{s:s, s:n}", "name", *name, "value"));
    RenderInput input = check->sample;
    input.assignments = assignments;
    AUTO_FAULTS Faults listed_already = {0};
    return template_values(template, job, &input, &listed_already);
}

// Renders the job once more with every conditional parameter inactive, for the errors.
static void check_inactive(const json_t *template, const json_t *job, const RenderCheck *check, Faults *of_job) {
    if (!check->conditional || !*check->conditional)
        return;
    json_auto_t *values = template_inactive_values(template, job, check);
    json_decref(template_fill(template, job, values, &check->sample, of_job));
}

static void check_without_cluster(const json_t *job, const Plan *plan, bool offline, Faults *of_job) {
    void (*refuse)(Faults *, const char *, const char *, ...) = offline ? faults_warning : faults_error;
    if (!plan) {
        refuse(of_job, "kind", "only a cluster can run a %s; set spec.runner to kubernetes", doc_text(job, "kind"));
        return;
    }
    array_each (gap, &plan->gaps.list)
        (gap->warning ? faults_warning : refuse)(of_job, gap->field, "%s", gap->message);
}

static void check_for_cluster(const json_t *job, const RenderCheck *check, Faults *of_job) {
    json_auto_t *object = kind_to_kubernetes(job, "trial", "default", check->config, of_job);
    json_auto_t *templates = kind_pod_templates(object);
    size_t i, j;
    json_t *template, *container;
    json_array_foreach (templates, i, template)
        json_array_foreach (doc_get(template, "spec.containers"), j, container)
            if (!doc_text(container, "image"))
                faults_error(of_job, "", "container \"%s\" needs an image to run on Kubernetes",
                             doc_text(container, "name"));
}

static void default_condition(json_t *template, const char *name, const char *type, Faults *faults) {
    const char *given = doc_text(template, name);
    if (given && *given)
        return;
    AUTO_FREE char *path = type ? condition_for_type(type) : NULL;
    if (path)
        json_object_set_new(template, name, json_string(path));
    else
        faults_error(faults, name, "is required for this kind of job");
}

static void fill_defaults(json_t *template, const json_t *job, const Plan *plan, const json_t *config, Faults *faults) {
    const JobKind *kind = kind_find(job);
    AUTO_FAULTS Faults ignored = {0};
    json_auto_t *object = kind->to_kubernetes ? kind->to_kubernetes(job, config, &ignored) : NULL;
    const char *success = (object ? kind_find(object) : kind)->success_type;
    default_condition(template, "successCondition", success, faults);
    default_condition(template, "failureCondition", success ? "Failed" : NULL, faults);
    if (!json_object_size(doc_get(template, "primaryPodLabels")) && kind->primary_labels)
        json_object_set_new(template, "primaryPodLabels", kind->primary_labels(job));
    bool planned = plan && !kind->pods_from_cluster;
    const char *container = planned ? plan_primary(plan)->name : kind->container;
    if (container && (planned || !doc_text(template, "primaryContainerName")))
        json_object_set_new(template, "primaryContainerName", json_string(container));
}

static void check_own_fields(const json_t *template, const json_t *job, bool needs_plan, Faults *faults,
                             Faults *of_job) {
    for (const char *const *name = CHOICES("metadata.name", "metadata.namespace"); *name; name++)
        if (doc_text(job, *name) && *doc_text(job, *name))
            faults_error(of_job, *name, "must be left out, since the job gets the trial's");
    const JobKind *kind = kind_find(job);
    for (const char *const *name = CHOICES("backoffLimit", "activeDeadlineSeconds"); *name; name++) {
        if (!doc_get(template, *name) || doc_get(template, "command") || !kind)
            continue;
        if (!kind->to_kubernetes)
            faults_error(faults, *name, "belongs in the job itself when that is a Kubernetes object");
        else if (!needs_plan)
            faults_warning(faults, *name, "has no effect on Kubernetes");
    }
}

// It is stored, so that a later change of the configuration does not move a running experiment's trials.
static void default_container(json_t *template, const json_t *job, const RenderCheck *check) {
    if (!check->needs_plan || doc_get(template, "container") ||
        !json_is_true(doc_get(check->config, "containers.default")))
        return;
    AUTO_FAULTS Faults listed_later = {0};
    Plan *plan = kind_lower(job, template, check->config, &listed_later);
    if (plan && images_are_named(plan))
        json_object_set_new(template, "container", json_true());
    plan_free(plan);
}

static json_t *admit_job(json_t *template, const RenderCheck *check, Faults *faults, Faults *of_job) {
    json_auto_t *job = template_job(template, &check->sample, faults);
    if (!job)
        return NULL;
    check_own_fields(template, job, check->needs_plan, faults, of_job);
    json_auto_t *values = template_values(template, job, &check->sample, faults);
    const char *key;
    json_t *value;
    json_object_foreach (values, key, value)
        if (json_is_null(value)) // its reference is at fault, which is listed already
            json_object_set_new(values, key, json_string("1"));
    json_auto_t *sample = template_fill(template, job, values, &check->sample, of_job);
    if (!sample)
        return NULL;
    if (!faults->errors)
        check_inactive(template, job, check, of_job);
    default_container(template, sample, check);
    Plan *plan = kind_lower(sample, template, check->config, of_job);
    if (!of_job->errors) {
        fill_defaults(template, sample, plan, check->config, faults);
        pitfalls_check(template, job, check, of_job);
        if (!check->needs_plan)
            check_for_cluster(sample, check, of_job);
        else if (!kind_is(sample, check->native_kind))
            check_without_cluster(sample, plan, check->offline, of_job);
    }
    plan_free(plan);
    return TAKE(sample);
}

json_t *render_admit(json_t *template, const RenderCheck *check, Faults *faults) {
    AUTO_FAULTS Faults own = {0}, of_job = {0};
    json_t *written = doc_get(template, "trialSpec");
    const JobKind *kind = kind_find(written);
    scalars_settle(written ? written : template, check->source, !written || (kind && kind->lower));
    check_trial_parameters(template, check, &own);
    check_conditions(template, &own);
    bool has_job = written || doc_get(template, "command") || check->sample.config_map_text;
    json_auto_t *sample = has_job ? admit_job(template, check, &own, &of_job) : NULL;
    render_report_faults(template, &of_job, &own);
    faults_merge(faults, "", &own);
    return own.errors ? NULL : TAKE(sample);
}
