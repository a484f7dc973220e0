#include "server/runners/slurm/submission.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/schema.h"
#include "base/text.h"

#define ANNOTATION_PREFIX "trimpot/slurm-"
#define OPTIONS_ANNOTATION ANNOTATION_PREFIX "options"
#define GRES "--gres="
#define NO_GRES GRES "none"

enum { MEBIBYTE = 1 << 20 };

// With these, one submission would not be one job that we can follow.
static const char *const FORBIDDEN_OPTIONS[] = {"--array", "--clusters", "--test-only", "--wait", "--wrap", NULL};

char *submission_job_name(const Run *run) {
    return text_format("%s.%d.%.8s", run->trial, run->attempt, run->trial_uid);
}

char *submission_output_path(const Run *run) {
    return text_format("%s/slurm.out", run->attempt_folder);
}

// Slurm gives every task of a job the same.
static PlanResources largest_resources(const Plan *plan) {
    PlanResources most = {0};
    array_each (replica, &plan->replicas) {
        most.cpu = MAX(most.cpu, replica->resources.cpu);
        most.gpus = MAX(most.gpus, replica->resources.gpus);
        most.memory = MAX(most.memory, replica->resources.memory);
    }
    return most;
}

static void add_resources(Texts *argv, const Plan *plan) {
    PlanResources most = largest_resources(plan);
    size_t tasks = plan->replicas.count;
    double mebibytes = (double)most.memory / MEBIBYTE;
    array_push(argv, text_format("--ntasks=%zu", tasks));
    array_push(argv, text_format("--nodes=1-%zu", tasks));
    if (most.cpu > 0)
        array_push(argv, text_format("--cpus-per-task=%.0f", ceil(most.cpu)));
    if (most.gpus > 0)
        array_push(argv, text_format(tasks == 1 ? "--gres=gpu:%.0f" : "--gpus-per-task=%.0f", ceil(most.gpus)));
    if (most.memory > 0 && tasks == 1)
        array_push(argv, text_format("--mem=%.0fM", ceil(mebibytes)));
    else if (most.memory > 0)
        array_push(argv, text_format("--mem-per-cpu=%.0fM", ceil(mebibytes / MAX(ceil(most.cpu), 1))));
}

// The experiment's annotation, else the configuration's key.
static const char *setting(const Run *run, const Config *config, const char *name) {
    AUTO_FREE char *key = text_format(ANNOTATION_PREFIX "%s", name);
    const char *own = json_string_value(json_object_get(run->annotations, key));
    return own ? own : doc_text(doc_get(config->document, "slurm"), name);
}

static void add_settings(Texts *argv, const Run *run, const Config *config) {
    for (const char *const *name = (const char *const[]){"partition", "account", "time", NULL}; *name; name++)
        if (setting(run, config, *name))
            array_push(argv, text_format("--%s=%s", *name, setting(run, config, *name)));
    // The shim enforces the deadline. Telling Slurm of it lets the job be backfilled.
    Micros deadline = launch_deadline(run);
    // A running limit does not count the time for pulls and preparation steps, which Slurm would.
    Micros limit = run->plan->in_containers || run->plan->steps.count ? 0 : launch_running_limit(run);
    if ((deadline || limit) && !setting(run, config, "time")) {
        Micros left =
            MIN(deadline ? MAX(deadline - clock_now(), 0) : limit, limit ?: INT64_MAX) + launch_grace(run, config);
        array_push(argv, text_format("--time=%" PRId64, left / (60 * SECOND) + 2));
    }
}

// Options that ask for the same thing in different ways, of which sbatch refuses two or adds them up.
static const char *const *const RIVALS[] = {
    CHOICES("--mem", "--mem-per-cpu", "--mem-per-gpu"),
    CHOICES("--cpus-per-task", "--cpus-per-gpu"),
    CHOICES("--gres=gpu", "--gres=none", "--gpus", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task"),
};

// A --gres is named with its one resource.
static char *option_name(const char *option) {
    return text_slice(option, strcspn(option, text_starts_with(option, GRES) ? ":" : "="));
}

static bool overrides(const char *option, const char *earlier) {
    AUTO_FREE char *name = option_name(option), *other = option_name(earlier);
    for (size_t i = 0; i < COUNT_OF(RIVALS); i++)
        if (text_index(name, RIVALS[i]) >= 0 && text_index(other, RIVALS[i]) >= 0)
            return true;
    return text_starts_with(name, GRES) && text_starts_with(other, GRES) &&
           (text_equal(name, other) || text_equal(name, NO_GRES) || text_equal(other, NO_GRES));
}

static void remove_overridden(Texts *argv, const char *option) {
    size_t kept = 0;
    array_each (earlier, argv)
        if (overrides(option, *earlier))
            free(*earlier);
        else
            argv->items[kept++] = *earlier;
    argv->count = kept;
}

// A --gres is split, so that GPUs and other resources, such as scratch space, are each replaced only by their own kind.
static void add_overriding(Texts *argv, const char *option) {
    Texts parts = {0};
    AUTO_FREE char *list = text_starts_with(option, GRES) ? text_copy(option + strlen(GRES)) : NULL;
    for (char *rest = list, *resource; (resource = strsep(&rest, ","));)
        array_push(&parts, text_format(GRES "%s", resource));
    if (!list)
        array_push(&parts, text_copy(option));
    array_each (part, &parts)
        remove_overridden(argv, *part);
    array_each (part, &parts)
        array_push(argv, *part);
    array_free(&parts);
}

// sbatch reads only the last --gres.
static void join_gres(Texts *argv) {
    Buffer joined = {0};
    size_t kept = 0;
    array_each (option, argv)
        if (text_starts_with(*option, GRES)) {
            buffer_format(&joined, "%s%s", joined.data ? "," : GRES, *option + strlen(GRES));
            free(*option);
        } else {
            argv->items[kept++] = *option;
        }
    argv->count = kept;
    if (joined.data)
        array_push(argv, joined.data);
}

static bool add_option(Texts *argv, const char *option, Error *error) {
    AUTO_FREE char *name = text_slice(option, strcspn(option, "="));
    if (!text_starts_with(name, "--") || !name[2])
        return error_set(error, ERROR_INVALID, "\"%s\" is not an option of the form --name or --name=value", option);
    for (const char *const *forbidden = FORBIDDEN_OPTIONS; *forbidden; forbidden++)
        if (text_starts_with(*forbidden, name)) // sbatch takes abbreviations
            return error_set(error, ERROR_INVALID, "%s cannot be used, as each attempt is one job that Trimpot follows",
                             *forbidden);
    add_overriding(argv, option);
    return true;
}

static bool add_annotated_options(Texts *argv, const json_t *annotations, Error *error) {
    AUTO_FREE char *words = text_copy(json_string_value(json_object_get(annotations, OPTIONS_ANNOTATION)));
    for (char *rest = words, *word; (word = strsep(&rest, " \t\r\n"));)
        if (*word && !add_option(argv, word, error))
            return false;
    return true;
}

static bool add_options(Texts *argv, const Run *run, const Config *config, Error *error) {
    size_t index;
    json_t *option;
    Error cause;
    json_array_foreach (doc_get(config->document, "slurm.options"), index, option)
        if (!add_option(argv, json_string_value(option), &cause))
            return error_set(error, cause.code, "slurm.options in the configuration: %s", cause.message);
    return add_annotated_options(argv, run->annotations, error);
}

bool submission_command(Texts *argv, const Run *run, const Config *config, Error *error) {
    // Of two values for an option, sbatch takes the later.
    array_push(argv, text_copy("sbatch"));
    add_resources(argv, run->plan);
    add_settings(argv, run, config);
    if (!add_options(argv, run, config, error))
        return false;
    join_gres(argv);
    AUTO_FREE char *name = submission_job_name(run);
    AUTO_FREE char *output = submission_output_path(run);
    AUTO_FREE char *pattern = text_replace(output, "%", "%%");
    array_push(argv, text_format("--job-name=%s", name));
    array_push(argv, text_format("--output=%s", pattern));
    array_push(argv, text_format("--error=%s", pattern));
    array_push(argv, text_copy("--no-requeue")); // a new attempt is the controller's to make
    array_push(argv, text_copy("--parsable"));
    array_push(argv, NULL);
    return true;
}

// The launch follows the `exec`, where the shell never reads, and the shim reads it from the script itself. So no
// value of a user's is ever parsed by a shell.
void submission_script(Buffer *out, const Run *run, const Config *config, const char *shim_path) {
    AUTO_FREE char *shim = text_shell_quote(shim_path);
    AUTO_FREE char *folder = text_shell_quote(run->attempt_folder);
    size_t tasks = run->plan->replicas.count;
    // Some versions of srun do not take the job's CPUs per task as their own.
    AUTO_FREE char *spread = text_format("exec srun --ntasks=%zu --cpus-per-task=\"${SLURM_CPUS_PER_TASK:-1}\" "
                                         "--export=ALL --mpi=none --kill-on-bad-exit=1 --wait=0 %s --member",
                                         tasks, shim);
    buffer_format(out, "#!/bin/sh\nexec %s --attempt %s <\"$0\"\n", shim, folder);
    launch_write(out, run, config, (LaunchOptions){.on_slurm = true, .spread = tasks > 1 ? spread : NULL});
}

void submission_check(const Config *config, const json_t *job, const Plan *plan, Faults *faults) {
    if (!plan)
        return;
    PlanResources most = largest_resources(plan);
    if (most.gpus != ceil(most.gpus))
        faults_warning(faults, "", "%s: Slurm hands out whole GPUs, so each replica gets %.0f", plan->resources_field,
                       ceil(most.gpus));
    array_each (replica, &plan->replicas)
        if (replica->resources.cpu < most.cpu || replica->resources.gpus < most.gpus ||
            replica->resources.memory < most.memory)
            faults_warning(faults, "", "%s: on Slurm, every replica gets the most that any of them asks for",
                           plan->resources_field);
    if (plan->priority > 1)
        faults_warning(faults, "", "Priority: has no effect on the order in which Slurm starts jobs");
}

void submission_check_annotations(const json_t *annotations, Faults *faults) {
    const char *const *known = CHOICES(ANNOTATION_PREFIX "partition", ANNOTATION_PREFIX "account",
                                       ANNOTATION_PREFIX "time", OPTIONS_ANNOTATION);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)annotations, key, value)
        if (text_starts_with(key, ANNOTATION_PREFIX) && text_index(key, known) < 0) {
            AUTO_FREE char *hint = schema_suggest(key, known);
            faults_warning(faults, key, "has no effect%s", hint);
        }
    AUTO_TEXTS Texts options = {0};
    Error error;
    if (!add_annotated_options(&options, annotations, &error))
        faults_error(faults, OPTIONS_ANNOTATION, "%s", error.message);
}
