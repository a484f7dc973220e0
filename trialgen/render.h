// From spec.trialTemplate to one trial's job. Pure functions.
//
// Substitution works on the parsed template, in one pass, so a value never changes the job's structure and is never
// itself searched for placeholders.
#pragma once

#include "base/yaml.h"
#include "trialgen/kind.h"

typedef struct {
    const char *trial, *namespace;
    const json_t *assignments;   // [{name, value}]: text, or null if inactive; of two with one name the last counts
    const char *config_map_text; // the template's text if it is kept in a ConfigMap, else NULL
    DocLimits limits;            // for that text and for the job
    int64_t seed;
} RenderInput;

// The job, from an admitted `template` with `command`, `trialSpec` or `configMap`. A Kubernetes object is given the
// trial's name and namespace.
json_t *render_job(const json_t *template, const RenderInput *input, Error *error);

typedef struct {
    RenderInput sample;             // with an assignment for every parameter, conditional or not
    const char *const *conditional; // names of the parameters that can be inactive, NULL-terminated; may be NULL
    const json_t *config;           // the whole configuration document
    const SourceMap *source;        // for the spelling of bare numbers; may be NULL
    bool needs_plan;                // the runner's; otherwise the job is checked as a cluster would get it
    const char *native_kind;        // the runner's: a job of this kind is passed on as it is
    bool offline;                   // what only a cluster can supply is a warning, not an error
    const json_t *choices;          // {name: its list of values} of the categorical parameters; may be NULL
} RenderCheck;

// At submission, for a trialTemplate whose own fields have the right types and that has exactly one of `command`,
// `trialSpec` and `configMap`. Checks trialParameters, placeholders, conditions and the job; fills in the conditions,
// primaryPodLabels and primaryContainerName; and makes text of bare numbers where the job needs text. Returns the
// sample's job, or NULL if it added an error or the ConfigMap's text is missing. Fields are relative to the template.
json_t *render_admit(json_t *template, const RenderCheck *check, Faults *faults);
// For a part of a job that comes from another file: makes text of bare numbers where it needs text, as `source` spells
// them.
void render_keep_spellings(json_t *job, const SourceMap *source);
// Lists a job's faults under the template's fields, as the user wrote them.
void render_report_faults(const json_t *template, const Faults *of_job, Faults *faults);

// Adds a Custom collector's container beside the primary one. It is a sidecar, so it cannot fail or hang the trial.
// Call it before making paths private. Fields are relative to the container.
void render_add_collector(Plan *plan, const json_t *container, Faults *faults);

// Lets Katib's Python SDK report from outside a pod. `inherited_path` is the PYTHONPATH that the processes would get
// from the runner, or NULL.
void render_adapt_katib_sdk(Plan *plan, const char *inherited_path);

// Rewrites the plan's mentions of the absolute `path` to lie under `trial_folder`, and, with `or_its_folder`, those of
// the folder that holds it. Returns where the path now is, or NULL if the plan never mentions it. A relative path
// starts in the trial's folder, and always has a result.
char *render_private_path(Plan *plan, const char *path, bool or_its_folder, const char *trial_folder);
// For an absolute path that the plan never mentions: if it runs in containers, mounts that path under `trial_folder` in
// its place. Returns where the path is outside them, or NULL.
char *render_mount_private_path(Plan *plan, const char *path, bool is_folder, const char *trial_folder);
// Gives the trial a port of its own, in TRIMPOT_METRICS_PORT and wherever the primary replica mentions `port`, and sets
// needs_metrics_port. False if it mentions neither that variable nor `port`; the variable is then `port` itself.
bool render_private_port(Plan *plan, int port);
// Names the metric for a job that returns a bare number, as a Racetrack entry point may. Call it for every plan.
// True if the job returns its metrics, which are then printed as name=value.
bool render_name_objective(Plan *plan, const char *metric);
