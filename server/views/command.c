// The command that runs a trial again by hand.
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "server/spec/trial.h"
#include "server/spec/variables.h"
#include "server/views/folders.h"
#include "server/views/snapshot.h"
#include "trialgen/replay.h"

typedef struct {
    Snapshot *snapshot;
    const Subject *subject;
    const TrialRow *trial;
} Replay;

// A Secret as it is shown: with its keys, and no values.
static json_t *look_up(void *context, bool secret, const char *name) {
    const Replay *replay = context;
    AUTO_DOCUMENT DocumentRow row = {0};
    if (!store_find_document(replay->snapshot->store, secret ? RESOURCE_SECRET : RESOURCE_CONFIG_MAP,
                             replay->subject->row->namespace, name, &row))
        return NULL;
    json_auto_t *shown = object_document(&row);
    return json_incref(doc_get(shown, "data")) ?: json_object();
}

// NULL if it has no parent.
static char *parent_folder_of(const Replay *replay) {
    AUTO_TRIAL TrialRow parent = {0};
    if (!replay->trial->parent || !store_get_trial(replay->snapshot->store, replay->trial->parent, &parent))
        return NULL;
    AUTO_FREE char *folder = folder_of_experiment(replay->snapshot->views->config, replay->subject->row);
    return folder_of_trial(folder, parent.name);
}

static char *metrics_folder_of(const ExperimentSpec *spec, const TrialLaunch *launch) {
    AUTO_FREE char *path = text_copy(launch->metrics_path);
    bool is_folder =
        text_equal(doc_text(spec->manifest, "spec.metricsCollectorSpec.source.fileSystemPath.kind"), "Directory");
    return !path || launch->exclusive ? NULL : text_copy(is_folder ? path : dirname(path));
}

static json_t *write_command(const Replay *replay, const TrialLaunch *launch) {
    const ExperimentSpec *spec = replay->subject->spec;
    const TrialRow *trial = replay->trial;
    const json_t *annotations = doc_get(spec->manifest, "metadata.annotations");
    const RunnerType *runner = spec->runner;
    bool in_image = launch->plan->in_containers || !(runner->shares_files || runner->hands_out);
    bool here = !in_image && !runner->hands_out; // the annotations mean nothing elsewhere
    const char *directory = here ? doc_text(annotations, "trimpot/directory") : NULL;
    AUTO_FREE char *own_folder = here && !directory ? getcwd(NULL, 0) : NULL;
    AUTO_FREE char *parent_folder = parent_folder_of(replay), *metrics_folder = metrics_folder_of(spec, launch);
    AUTO_FREE char *parent_checkpoint =
        parent_folder && launch->checkpoint_folder
            ? text_format("%s%s", parent_folder, launch->checkpoint_folder + strlen(REPLAY_TRIAL_FOLDER))
            : NULL;
    json_auto_t *variables = trial_variables(spec, &(TrialFacts){.name = trial->name,
                                                                 .attempt = trial->attempt ?: 1,
                                                                 .seed = trial->seed,
                                                                 .parameters = trial->parameters,
                                                                 .parent_folder = parent_folder});
    if (here)
        json_object_set(variables, "PATH", doc_get(annotations, "trimpot/path"));
    json_t *command =
        plan_replay(launch->plan, &(ReplaySetting){variables, directory ?: own_folder, metrics_folder,
                                                   launch->checkpoint_folder, parent_checkpoint, in_image});
    if (runner->hands_out && !in_image && doc_get(command, "command"))
        json_array_append_new(doc_get(command, "notes"), json_string("Run it in the folder that the worker ran in."));
    return command;
}

static json_t *command_of(Replay *replay) {
    json_auto_t *job = store_get_job(replay->snapshot->store, replay->trial->id);
    if (!job)
        return json_pack("{s:[s]}", "notes", "The trial has no job.");
    TrialLaunch launch = {0};
    Error error;
    bool lowered = trial_lower(&launch, replay->subject->spec, replay->snapshot->views->config, job,
                               REPLAY_TRIAL_FOLDER, &error) &&
                   launch.plan && !launch.plan->gaps.errors;
    bool resolved = lowered && plan_resolve_references(launch.plan, look_up, replay, &error);
    json_t *command =
        lowered ? write_command(replay, &launch) : json_pack("{s:[s]}", "notes", "Only a cluster can run this job.");
    if (lowered && !resolved)
        json_array_append_new(doc_get(command, "notes"),
                              json_sprintf("Variables from Secrets and ConfigMaps are missing: %s.", error.message));
    trial_launch_free(&launch);
    return command;
}

json_t *views_command(Views *views, const char *namespace, const char *trial, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    AUTO_TRIAL TrialRow row = {0};
    const Subject *subject = snapshot_find_trial(&snapshot, namespace, trial, &row);
    return snapshot_finish(&snapshot, subject ? command_of(&(Replay){&snapshot, subject, &row}) : NULL);
}
