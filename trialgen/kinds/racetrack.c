#include "trialgen/kinds/racetrack.h"

#include <string.h>

#include "base/text.h"
#include "trialgen/fields.h"
#include "trialgen/kinds/kinds.h"
#include "trialgen/steps.h"

#define DEPLOYMENT_ONLY "has no effect on a trial; export --best keeps it"
#define PARAMETERS_VARIABLE "TRIMPOT_PARAMETERS"
#define VERSION_NUMBER "(0|[1-9][0-9]*)"
#define PRERELEASE_PART "(0|[1-9][0-9]*|[0-9]*[-A-Za-z][-0-9A-Za-z]*)"
#define SEMANTIC_VERSION                                                                                               \
    VERSION_NUMBER "(\\." VERSION_NUMBER "){2}(-" PRERELEASE_PART "(\\." PRERELEASE_PART ")*)?"                        \
                   "(\\+[-0-9A-Za-z]+(\\.[-0-9A-Za-z]+)*)?"

enum { LONGEST_WORD = 1024, MOST_INSTANCES = 50 };

const RacetrackSecret RACETRACK_SECRETS[] = {{"secret_build_env_file", "trimpot/build-secret", "build"},
                                             {"secret_runtime_env_file", "trimpot/runtime-secret", "runtime"}};

static const char PERFORM_SCRIPT[] = {
#include "scripts/perform.py.inc"
};

static const JobField MANIFEST[] = {{"name", HOLDS_TEXT, true},
                                    {"jobtype", HOLDS_TEXT, true},
                                    {"git", HOLDS_MAP, true},
                                    {"owner_email", HOLDS_TEXT, true},
                                    {"extends", HOLDS_TEXT},
                                    {"version", HOLDS_TEXT},
                                    {"jobtype_extra", HOLDS_MAP},
                                    {"build_env", HOLDS_MAP},
                                    {"runtime_env", HOLDS_MAP},
                                    {"secret_build_env_file", HOLDS_TEXT},
                                    {"secret_runtime_env_file", HOLDS_TEXT},
                                    {"resources", HOLDS_MAP},
                                    {"labels", HOLDS_TEXT_MAP},
                                    {"image_type", HOLDS_TEXT, .choices = CHOICES("docker")},
                                    {"replicas", HOLDS_INTEGER, .most = MOST_INSTANCES},
                                    {"docker", HOLDS_MAP, .unused = DEPLOYMENT_ONLY},
                                    {"infrastructure_target", HOLDS_TEXT, .unused = DEPLOYMENT_ONLY},
                                    {"public_endpoints", HOLDS_TEXT_LIST, .unused = DEPLOYMENT_ONLY},
                                    {"system_dependencies", HOLDS_TEXT_LIST,
                                     .unused = "are not installed; the machine that runs trials has to have them"},
                                    {0}};
static const JobField GIT[] = {{"remote", HOLDS_TEXT, true}, {"branch", HOLDS_TEXT}, {"directory", HOLDS_TEXT}, {0}};
static const JobField DOCKER[] = {{"dockerfile_path", HOLDS_TEXT}, {0}};
static const JobField RESOURCES[] = {{"memory_min", HOLDS_QUANTITY},
                                     {"memory_max", HOLDS_QUANTITY},
                                     {"cpu_min", HOLDS_QUANTITY},
                                     {"cpu_max", HOLDS_QUANTITY},
                                     {0}};
static const JobField PYTHON_EXTRA[] = {
    {"entrypoint_path", HOLDS_TEXT, true}, {"entrypoint_class", HOLDS_TEXT}, {"requirements_path", HOLDS_TEXT}, {0}};

static bool recognise(const json_t *job) {
    return !doc_get(job, "apiVersion") &&
           (doc_get(job, "jobtype") || doc_get(job, "extends") || doc_get(job, "owner_email"));
}

static void check_pattern(const json_t *job, const char *field, const char *pattern, const char *rule, Faults *faults) {
    const char *text = doc_text(job, field);
    if (text && *text && (strlen(text) > LONGEST_WORD || !text_matches(text, pattern)))
        faults_error(faults, field, "%s", rule);
}

static void check_words(const json_t *job, Faults *faults) {
    check_pattern(job, "name", "[^_]*", "cannot hold underscores; use hyphens", faults);
    check_pattern(job, "jobtype", ".+:.+", "must be a name and a version, such as python3:latest", faults);
    check_pattern(job, "owner_email", "[^@[:space:]]+@[^@[:space:]]+", "must be an email address", faults);
    check_pattern(job, "version", SEMANTIC_VERSION, "must be a semantic version, such as 1.2.3 or 1.2.3-alpha", faults);
    const char *remote = doc_text(job, "git.remote");
    if (remote && (strchr("/.", *remote) || text_starts_with(remote, "file://") || text_starts_with(remote, "http://")))
        faults_warning(faults, "git.remote", "serves for trials, but Racetrack deploys only from an HTTPS URL");
    else
        check_pattern(job, "git.remote", "https://.+", "must be an HTTPS URL; SSH is not supported", faults);
    for (const char *const *field = CHOICES("git.directory", "jobtype_extra.entrypoint_path",
                                            "jobtype_extra.requirements_path", "docker.dockerfile_path");
         *field; field++)
        check_pattern(job, *field, "[^/].*", "must be a relative path", faults);
    const char *directory = doc_text(job, "git.directory");
    if (directory && text_matches(directory, "(.*/)?\\.\\.(/.*)?"))
        faults_error(faults, "git.directory", "must lie inside the repository");
}

// The most if there is one, or else the least.
static double read_range(const json_t *resources, const char *least_name, const char *most_name, Faults *faults) {
    double least, most;
    quantity_read(json_object_get(resources, least_name), &least);
    if (quantity_read(json_object_get(resources, most_name), &most) && least > most)
        faults_error(faults, place_of("resources", least_name).text, "is above %s", most_name);
    return most > 0 ? most : least;
}

// What only the client can supply.
static void check_client_side(const json_t *job, Faults *faults) {
    if (doc_text(job, "extends"))
        faults_error(faults, "extends",
                     "names a file on the client; submit with trimpot run or apply, which merge it in");
    for (const RacetrackSecret *secret = RACETRACK_SECRETS; secret < RACETRACK_SECRETS + RACETRACK_STAGES; secret++)
        if (doc_text(job, secret->file_field) && !json_object_get(doc_get(job, "labels"), secret->label))
            faults_error(faults, secret->file_field,
                         "names a file on the client; submit with trimpot run or apply, or create a Secret and name it "
                         "in the label %s",
                         secret->label);
}

static const json_t *configured_command(const char *job_type, const json_t *config) {
    const json_t *types = doc_get(config, "racetrack.jobTypes"), *exact = json_object_get(types, job_type);
    return doc_get(exact ? exact : json_object_getn(types, job_type, strcspn(job_type, ":")), "command");
}

static void check(const Lowering *lowering, const json_t *job, const json_t *config) {
    fields_check(lowering, job, "", MANIFEST, NULL);
    fields_check_member(lowering, job, "", "git", GIT);
    fields_check_member(lowering, job, "", "docker", DOCKER);
    fields_check_member(lowering, job, "", "resources", RESOURCES);
    variables_check(lowering, doc_get(job, "build_env"), "build_env");
    variables_check(lowering, doc_get(job, "runtime_env"), "runtime_env");
    check_words(job, lowering->faults);
    check_client_side(job, lowering->faults);
    if (doc_integer(job, "replicas", 1) != 1)
        faults_warning(&lowering->plan->gaps, "replicas", DEPLOYMENT_ONLY);
    const char *type = doc_text(job, "jobtype");
    if (!type || !strchr(type, ':') || configured_command(type, config))
        return;
    if (!text_starts_with(type, "python3:"))
        faults_error(&lowering->plan->gaps, "jobtype", "%s has no command in the configuration's racetrack.jobTypes",
                     type);
    else if (!fields_check_member(&(Lowering){lowering->plan, lowering->faults, true}, job, "", "jobtype_extra",
                                  PYTHON_EXTRA))
        faults_error(lowering->faults, "jobtype_extra.entrypoint_path", "is required");
}

static void add_secret(PlanProcess *process, const json_t *job, int stage) {
    const char *name = json_string_value(json_object_get(doc_get(job, "labels"), RACETRACK_SECRETS[stage].label));
    if (name)
        array_push(&process->environment,
                   {.name = text_copy(""), .source = VARIABLE_SECRET, .object = text_copy(name)});
}

static void add_requirements(Plan *plan, PlanProcess *process, const json_t *job) {
    const char *requirements = doc_text(job, "jobtype_extra.requirements_path");
    if (requirements && text_starts_with(doc_text(job, "jobtype"), "python3:")) {
        json_auto_t *arguments = json_pack("[s, s]", "--requirement", requirements);
        size_t step = step_add_environment(plan, arguments, process->working_folder, doc_get(job, "build_env"));
        add_secret(&plan->steps.items[step].process, job, RACETRACK_BUILD);
        step_activate(step, process);
        return;
    }
    for (const char *const *field = CHOICES("build_env", RACETRACK_SECRETS[RACETRACK_BUILD].file_field); *field;
         field++)
        if (doc_text(job, *field) || json_object_size(doc_get(job, *field)))
            faults_warning(&plan->gaps, *field, "has no effect on a trial that installs no requirements");
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    check(&(Lowering){plan, faults}, job, config);
    PlanResources resources = {.cpu = read_range(doc_get(job, "resources"), "cpu_min", "cpu_max", faults),
                               .memory =
                                   (int64_t)read_range(doc_get(job, "resources"), "memory_min", "memory_max", faults)};
    if (faults->errors)
        return;
    const char *directory = doc_text(job, "git.directory"), *type = doc_text(job, "jobtype");
    size_t checkout = step_add_checkout(plan, doc_text(job, "git.remote"), doc_text(job, "git.branch"), NULL, true);
    PlanReplica *replica = plan_add_replica(plan, NULL, "job", 0);
    PlanProcess process = {.name = text_copy("job"),
                           .log = text_copy(replica->name),
                           .working_folder =
                               text_format("%s/%s", plan_marker(MARK_STEP, checkout).text, directory ? directory : "")};
    process_add_list(&process, configured_command(type, config));
    if (!process.argv.count && text_starts_with(type, "python3:")) {
        AUTO_FREE char *script = plan_add_file(plan, "perform.py", PERFORM_SCRIPT);
        const char *class_name = doc_text(job, "jobtype_extra.entrypoint_class");
        process_add_words(&process, CHOICES("python3", script, doc_text(job, "jobtype_extra.entrypoint_path"),
                                            class_name ? class_name : "", plan_marker(MARK_OBJECTIVE, 0).text));
    }
    json_auto_t *variables = json_copy(doc_get(job, "runtime_env"));
    json_object_del(variables, PARAMETERS_VARIABLE); // an exported manifest may be tuned again
    process_set_all(&process, variables);
    add_secret(&process, job, RACETRACK_RUNTIME);
    add_requirements(plan, &process, job);
    array_push(&replica->containers, process);
    replica->resources = resources;
    replica->decides = true;
}

static json_t *to_kubernetes(const json_t *job, const json_t *config, Faults *faults) {
    faults_error(faults, "", "a Racetrack manifest names no image, so it runs on the local and slurm runners only");
    return NULL;
}

// A deployed job is called with its parameters, so the manifest has no place for them but a variable.
static json_t *native(const json_t *job, const json_t *parameters) {
    json_t *manifest = json_deep_copy(job), *labels = doc_get(manifest, "labels");
    for (int stage = 0; stage < RACETRACK_STAGES; stage++)
        json_object_del(labels, RACETRACK_SECRETS[stage].label);
    if (!json_object_size(labels))
        json_object_del(manifest, "labels");
    AUTO_FREE char *text = parameters ? doc_to_json(parameters) : NULL;
    if (text)
        json_object_set_new(doc_ensure_object(manifest, "runtime_env"), PARAMETERS_VARIABLE, json_string(text));
    return manifest;
}

const JobKind RACETRACK_JOB = {
    .name = "RacetrackJob",
    .example = "{'name': 'example', 'owner_email': 'owner@example.com', 'jobtype': 'python3:latest', "
               "'git': {'remote': 'https://example.com/model.git'}, 'jobtype_extra': {'entrypoint_path': 'COMMAND'}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .lower = lower,
    .to_kubernetes = to_kubernetes,
    .native = native,
};
