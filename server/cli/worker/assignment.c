#include "server/cli/worker/assignment.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/collectors/collection.h"
#include "server/runners/katib_proxy.h"
#include "server/spec/prepare.h"
#include "server/spec/variables.h"

static json_t *look_up(void *document, bool secret, const char *name) {
    return json_deep_copy(json_object_get(doc_get(document, secret ? "secrets" : "configMaps"), name));
}

// The experiment as it would be on this machine's own runner. The submitter's folder and PATH mean nothing here.
static json_t *localise(const Assignment *assignment) {
    json_t *manifest = json_deep_copy(doc_get(assignment->document, "experiment"));
    json_t *annotations = doc_ensure_object(manifest, "metadata.annotations");
    json_object_del(annotations, "trimpot/path");
    json_object_set_new(annotations, "trimpot/directory", json_string_nocheck(assignment->place->directory));
    json_object_set_new(doc_get(manifest, "spec"), "runner", json_string(assignment->place->runner->name));
    return manifest;
}

static json_t *build_environment(const Assignment *assignment) {
    const json_t *document = assignment->document;
    const Run *run = &assignment->run;
    json_t *environment = json_pack("{so ss*}", "TRIMPOT_URL", doc_string(assignment->place->url), "TRIMPOT_TOKEN",
                                    doc_text(document, "token"));
    json_object_update_new(
        environment,
        trial_variables(assignment->spec,
                        &(TrialFacts){run->trial, run->attempt, doc_integer(document, "seed", 0),
                                      doc_get(document, "parameters"), run->trial_folder, assignment->parent_folder}));
    if (trial_sends_metrics(assignment->spec))
        katib_proxy_add(environment, assignment->place->config);
    return environment;
}

static void note_start(Assignment *assignment) {
    const json_t *started = doc_get(assignment->document, "started");
    assignment->run.devices = doc_get(started, "gpus.devices");
    assignment->run.first_start = doc_integer(started, "time", 0);
}

static bool lower(Assignment *assignment, json_t *manifest, Error *error) {
    Run *run = &assignment->run;
    if (!(assignment->spec = spec_load(manifest, 0, error)))
        return false;
    if (!trial_lower(&assignment->launch, assignment->spec, assignment->place->config, run->job, run->trial_folder,
                     error))
        return false;
    run->environment = doc_keep(assignment->owned, build_environment(assignment));
    run->plan = assignment->launch.plan;
    run->primary_log = assignment->launch.primary_log;
    run->checkpoint_folder = assignment->launch.checkpoint_folder;
    run->metric_names = assignment->spec->metric_names;
    return plan_resolve_references(assignment->launch.plan, look_up, assignment->document, error);
}

static void find_parent(Assignment *assignment) {
    const char *parent = doc_text(assignment->document, "parent.trial"),
               *keeper = doc_text(assignment->document, "parent.keptBy");
    assignment->fetches_parent = parent && !keeper;
    if (assignment->fetches_parent)
        assignment->parent_folder = text_format("%s/parent", assignment->trial_home);
    else if (text_equal(keeper, assignment->place->name))
        assignment->parent_folder = text_format("%s/trials/%s/files", assignment->place->folder, parent);
}

Assignment *assignment_new(const Workplace *place, json_t *document, int64_t id) {
    const char *trial = doc_text(document, "trial");
    int attempt = (int)doc_integer(document, "attempt", 0);
    char *home = text_format("%s/trials/%s", place->folder, trial);
    Assignment *assignment = NEW(Assignment);
    *assignment = (Assignment){place, document, .trial_home = home, .owned = json_array()};
    find_parent(assignment);
    json_t *manifest = doc_keep(assignment->owned, localise(assignment));
    assignment->run = (Run){
        .id = id,
        .attempt = attempt,
        .failures = (int)doc_integer(document, "failures", 0),
        .namespace = doc_text(manifest, "metadata.namespace"),
        .experiment = doc_text(manifest, "metadata.name"),
        .experiment_uid = doc_text(document, "experimentUid"),
        .trial = trial,
        .trial_uid = doc_text(document, "trialUid"),
        .labels = doc_get(document, "labels"),
        .annotations = doc_get(manifest, "metadata.annotations"),
        .template = doc_get(manifest, "spec.trialTemplate"),
        .collector = doc_get(manifest, "spec.metricsCollectorSpec"),
        .job = doc_get(document, "job"),
        .trial_folder = doc_keep_text(assignment->owned, text_format("%s/files", home)),
        .attempt_folder = doc_keep_text(assignment->owned, text_format("%s/attempts/%d", home, attempt)),
        .cache_folder = doc_keep_text(assignment->owned, text_format("%s/cache", place->folder)),
        .adopted = doc_get(document, "started") != NULL,
        .lookup = look_up,
        .lookup_context = document,
    };
    note_start(assignment);
    Error error;
    if (!lower(assignment, manifest, &error))
        assignment->obstacle = error;
    return assignment;
}

void assignment_free(Assignment *assignment) {
    if (!assignment)
        return;
    trial_launch_free(&assignment->launch);
    spec_release(assignment->spec);
    json_decref(assignment->owned);
    json_decref(assignment->document);
    free(assignment->trial_home);
    free(assignment->parent_folder);
    free(assignment);
}

char *assignment_path(const Assignment *assignment, const char *rest) {
    return address_path((Address){&kind_trial, assignment->run.namespace, assignment->run.trial}, rest);
}

static char *saved_path(const Assignment *assignment) {
    return text_format("%s/active/%s.%d", assignment->place->folder, assignment->run.trial, assignment->run.attempt);
}

json_t *assignments_saved(const Workplace *place) {
    json_t *documents = json_array();
    AUTO_FREE char *folder = text_format("%s/active", place->folder);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_FREE char *path = text_format("%s/%s", folder, entry->d_name);
        if (strchr(entry->d_name, '.') != strrchr(entry->d_name, '.'))
            unlink(path); // a save that was cut short
        else
            json_array_append_new(documents, json_load_file(path, 0, NULL));
    }
    if (listing)
        closedir(listing);
    return documents;
}

bool assignment_save(const Assignment *assignment, Error *error) {
    AUTO_FREE char *folder = text_format("%s/active", assignment->place->folder), *path = saved_path(assignment),
                   *text = doc_to_json(assignment->document);
    return file_make_folders(folder, error) && file_write_atomically(path, text, strlen(text), error);
}

bool assignment_start(Assignment *assignment, json_t *grant, Error *error) {
    const Run *run = &assignment->run;
    const TrialLaunch *launch = &assignment->launch;
    // A trial that has files already has its parent's checkpoint among them, and may have written on top of it.
    bool inherits = assignment->parent_folder && launch->checkpoint_folder && access(run->trial_folder, F_OK) != 0;
    AUTO_FREE char *checkpoint =
        inherits ? text_format("%s%s", assignment->parent_folder, launch->checkpoint_folder + strlen(run->trial_folder))
                 : NULL;
    if (!trial_prepare(run, launch, checkpoint, error))
        return false;
    Micros used = (Micros)(json_number_value(doc_get(assignment->document, "elapsedSeconds")) * SECOND);
    json_object_set_new(assignment->document, "started",
                        json_pack("{so* so* sI}", "gpus", json_deep_copy(grant), "cursor",
                                  collector_mark(run->collector, launch->metrics_path), "time",
                                  (json_int_t)(clock_now() - used)));
    note_start(assignment);
    return assignment_save(assignment, error);
}

void assignment_remove(const Assignment *assignment, bool keep_files) {
    AUTO_FREE char *saved = saved_path(assignment), *attempts = text_format("%s/attempts", assignment->trial_home);
    // First, since an assignment without its record would be run again.
    unlink(saved);
    Error ignored;
    file_remove_tree(assignment->run.attempt_folder, &ignored);
    if (assignment->fetches_parent)
        file_remove_tree(assignment->parent_folder, &ignored);
    if (!keep_files)
        file_remove_tree(assignment->run.trial_folder, &ignored);
    for (const char *const *folder =
             (const char *const[]){attempts, assignment->run.trial_folder, assignment->trial_home, NULL};
         *folder; folder++)
        rmdir(*folder);
}
