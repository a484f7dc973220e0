#include "server/api/rights.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "server/api/routes.h"
#include "server/notify/hook.h"
#include "server/runners/runner.h"

#define TEMPLATE_SOURCE "spec.trialTemplate.configMap"
#define WHY "whose trials have the service's own rights"

static bool may_use(const Caller *caller, const Config *config, const char *runner) {
    if (caller->role != ROLE_EDITOR)
        return caller->role > ROLE_EDITOR;
    const json_t *allowed = doc_get(config->document, "editorRunners");
    for (size_t i = 0; i < json_array_size(allowed); i++)
        if (text_equal(json_string_value(json_array_get(allowed, i)), runner))
            return true;
    const RunnerType *type = runner_find(runner);
    return !type || type->hands_out; // the service starts nothing
}

bool rights_check_config(const Config *config, Error *error) {
    const json_t *allowed = doc_get(config->document, "editorRunners");
    for (size_t i = 0; i < json_array_size(allowed); i++) {
        const char *name = json_string_value(json_array_get(allowed, i));
        if (!runner_find(name))
            return error_invalid(error, "editorRunners", "there is no runner \"%.100s\"", name);
    }
    return true;
}

json_t *rights_runners(const Caller *caller, const Config *config) {
    json_t *names = json_array();
    for (const RunnerType *const *type = runner_types(); *type; type++)
        if (may_use(caller, config, (*type)->name))
            json_array_append_new(names, json_string((*type)->name));
    return names;
}

// All of an experiment that can reach a trial's command or surroundings.
static json_t *what_runs(const json_t *experiment) {
    json_t *rest = json_deep_copy(doc_get(experiment, "spec"));
    for (const char *const *key = CHOICES("suspend", "parallelTrialCount", "maxTrialCount", "maxFailedTrialCount",
                                          "activeDeadlineSeconds", "patience", "confirm", "resumePolicy", "notify");
         *key; key++)
        json_object_del(rest, *key);
    json_object_del(doc_get(rest, "cost"), "max");
    if (!json_object_size(doc_get(rest, "cost")))
        json_object_del(rest, "cost");
    json_t *annotations = json_object(), *value;
    const char *name;
    json_object_foreach (doc_get(experiment, "metadata.annotations"), name, value)
        if (text_starts_with(name, "trimpot/"))
            json_object_set(annotations, name, value);
    json_object_set_new(rest, "annotations", annotations);
    return rest;
}

// One that is there already may stay, so that a change of the configuration does not bar every edit.
static bool check_hooks(const Request *request, const json_t *before, const json_t *after, Error *error) {
    const json_t *hooks = doc_get(after, "spec.notify");
    if ((request->api->inside_run && request->caller->role == ROLE_OWNER) ||
        json_equal(hooks, doc_get(before, "spec.notify")))
        return true;
    for (size_t i = 0; i < json_array_size(hooks); i++) {
        const char *url = doc_text(json_array_get(hooks, i), "url");
        AUTO_FREE char *field = text_format("spec.notify[%zu].url", i);
        if (url && !hook_check_host(request->api->config, url, error))
            return error_invalid(error, field, "%s", error->message);
    }
    return true;
}

bool rights_check_experiment(const Request *request, const json_t *before, const json_t *after, Error *error) {
    const Caller *caller = request->caller;
    const json_t *source = doc_get(after, TEMPLATE_SOURCE);
    const char *runner = doc_text(after, "spec.runner");
    if (source && !json_equal(source, doc_get(before, TEMPLATE_SOURCE)) &&
        !access_check_namespace(caller, doc_text(source, "configMapNamespace"), error))
        return false;
    if (!check_hooks(request, before, after, error))
        return false;
    if (may_use(caller, request->api->config, runner))
        return true;
    if (!before)
        return error_set(error, ERROR_FORBIDDEN,
                         "an editor may not use the runner %s, " WHY "; set `runner: external` and start `trimpot "
                         "worker`, or have the owner add %s to editorRunners in the configuration",
                         runner, runner);
    json_auto_t *old = what_runs(before), *new = what_runs(after);
    return json_equal(old, new) ||
           error_set(error, ERROR_FORBIDDEN,
                     "this experiment is on the runner %s, " WHY ", so an editor may suspend it and change its limits, "
                     "but not what it runs; the owner can add %s to editorRunners in the configuration",
                     runner, runner);
}

// Whether a word of the text is the name, or could become it once its ${...} are filled in. A word that is nothing but
// a placeholder is left out, since the values that it can take are words of the manifest too.
static bool mentions(const char *text, const char *name) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789-.";
    AUTO_BUFFER Buffer word = {0};
    for (const char *at = text;; at++) {
        if (text_starts_with(at, "${") && at[strcspn(at + 1, "$}") + 1] == '}') {
            buffer_add_char(&word, '*');
            at = strchr(at, '}');
        } else if (*at && strchr(letters, *at)) {
            buffer_add_char(&word, *at);
        } else if (word.length && !text_equal(word.data, "*") && fnmatch(word.data, name, 0) == 0) {
            return true;
        } else if (*at) {
            buffer_truncate(&word, 0);
        } else {
            return false;
        }
    }
}

// A template may be text that is YAML only once it is filled in, so this goes by words, and errs towards yes.
static bool takes_variables_from(const Request *request, const json_t *experiment) {
    AUTO_BUFFER Buffer text = {0};
    const json_t *source = doc_get(experiment, TEMPLATE_SOURCE);
    json_auto_t *map = source
                           ? views_get(request->api->views, RESOURCE_CONFIG_MAP, doc_text(source, "configMapNamespace"),
                                       doc_text(source, "configMapName"), &(Error){0})
                           : NULL;
    buffer_add(&text, json_string_value(json_object_get(doc_get(map, "data"), doc_text(source, "templatePath"))) ?: "");
    json_auto_t *running = what_runs(experiment);
    doc_write_json(&text, running, 0);
    bool refers = request->route->type == &secret_type
                      ? strstr(text.data, "secret") != NULL
                      : strstr(text.data, "configMapKeyRef") || strstr(text.data, "configMapRef");
    return refers && mentions(text.data, request->name);
}

static bool depends_on(const Request *request, const json_t *experiment) {
    const json_t *source = doc_get(experiment, TEMPLATE_SOURCE);
    if (request->route->type == &config_map_type && text_equal(doc_text(source, "configMapName"), request->name) &&
        text_equal(doc_text(source, "configMapNamespace"), request->namespace))
        return true;
    return text_equal(doc_text(experiment, "metadata.namespace"), request->namespace) &&
           takes_variables_from(request, experiment);
}

typedef struct {
    const Request *request;
    json_t *experiments;
} Closed;

static bool note_if_closed(void *context, json_t *experiment, Change change, int64_t position) {
    Closed *closed = context;
    if (!may_use(closed->request->caller, closed->request->api->config, doc_text(experiment, "spec.runner")))
        json_array_append_new(closed->experiments, json_deep_copy(experiment));
    return true;
}

bool rights_check_document(const Request *request, Error *error) {
    if (request->caller->role == ROLE_OWNER)
        return true;
    json_auto_t *experiments = json_array();
    if (!views_list(request->api->views, &(ViewQuery){RESOURCE_EXPERIMENT, .brief = true}, note_if_closed,
                    &(Closed){request, experiments}, &(int64_t){0}, error))
        return false;
    size_t i;
    json_t *experiment;
    json_array_foreach (experiments, i, experiment) {
        if (!depends_on(request, experiment))
            continue;
        bool visible = caller_reaches(request->caller, doc_text(experiment, "metadata.namespace"));
        return error_set(error, ERROR_FORBIDDEN,
                         "an editor may not change the %s \"%s\": %s%s uses it on the runner %s, " WHY,
                         request->route->type->kind, request->name, visible ? "the experiment " : "an experiment",
                         visible ? doc_text(experiment, "metadata.name") : "", doc_text(experiment, "spec.runner"));
    }
    return true;
}
