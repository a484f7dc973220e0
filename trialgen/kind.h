// Job kinds: the formats that a trial's job can be written in. Each is one JobKind in kinds/registry.c.
// Pure functions. `config` is the whole configuration document, and may be NULL. Fields are relative to the job.
#pragma once

#include "base/clock.h"
#include "trialgen/plan.h"

typedef struct {
    const char *name; // such as PyTorchJob
    // A job for the conformance suite, as JSON with ' for ". The word COMMAND stands for a shell command.
    const char *example;
    bool (*recognise)(const json_t *job);
    const char *success_type; // the status condition that means success; NULL if the template has to give conditions
    const char *container;    // the default primary container, or NULL for the first
    // Optional. The default primaryPodLabels, or NULL for the first replica.
    json_t *(*primary_labels)(const json_t *job);
    // Optional. Finishes a substituted template, given {name: text} of the trial's parameters; NULL if it adds an
    // error.
    json_t *(*resolve)(const json_t *job, const json_t *values, Faults *faults);
    // Optional. Where a field of the resolved job stands in the job as it was `written`.
    char *(*written_field)(const json_t *written, const char *field);
    // Checks the job, and fills the empty plan. NULL for a kind that only a cluster can run.
    void (*lower)(Plan *plan, const json_t *job, const json_t *config, Faults *faults);
    // Set if, and only if, the kind is not a Kubernetes object: gives one that does the same, or adds an error.
    json_t *(*to_kubernetes)(const json_t *job, const json_t *config, Faults *faults);
    // Optional. See kind_native.
    json_t *(*native)(const json_t *job, const json_t *parameters);
    bool pods_from_cluster; // their templates are not in the job, so a cluster may have pods that the plan lacks
} JobKind;

// Any object with apiVersion and kind has one. NULL for anything else.
const JobKind *kind_find(const json_t *job);
// `name` may be NULL.
bool kind_is(const json_t *job, const char *name);
// NULL-terminated.
const JobKind *const *kind_all(void);

// Checks a rendered job and lowers it. `template` is spec.trialTemplate, for primaryPodLabels and primaryContainerName;
// it may be NULL. Returns NULL if it adds an error, and also, adding none, for a kind that only a cluster can run.
Plan *kind_lower(const json_t *job, const json_t *template, const json_t *config, Faults *faults);

typedef enum { JOB_RUNNING, JOB_SUCCEEDED, JOB_FAILED, JOB_DEADLINE_EXCEEDED } JobPhase;

typedef struct {
    JobPhase phase;
    const char *message; // may be NULL
    Micros start, end;   // `end` is unused while running
    int failures;        // failed attempts, this one included
} JobOutcome;

// A copy of the job with the `status` that its controller in a cluster would have written.
json_t *kind_with_status(const json_t *job, const JobOutcome *outcome);

// The object to create in a cluster, named `name`: a copy of the job or, for PAI-DLC, a Kubeflow kind or a Job. The
// default conditions of the job hold for it too. NULL if it adds an error; warnings name the fields that are lost.
json_t *kind_to_kubernetes(const json_t *job, const char *name, const char *namespace, const json_t *config,
                           Faults *faults);
// The pod templates ({metadata, spec}) of a Job or a Kubeflow kind, as a new array of references into `object`, so
// that changing one changes the object. Empty for other kinds.
json_t *kind_pod_templates(json_t *object);

// The job as its own tools take it, for `render` and `export --best`: PAI-DLC as a whole ROS template, and so on.
// `parameters` is the object that the trial got as TRIMPOT_PARAMETERS, or NULL.
json_t *kind_native(const json_t *job, const json_t *parameters);
