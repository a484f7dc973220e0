// The constraints of a PAI-DLC job's properties.
#include <string.h>

#include "base/text.h"
#include "trialgen/kinds/pai_dlc.h"
#include "trialgen/pod.h"

#define CLOUD_ONLY "has no effect outside Alibaba Cloud"

enum { LONGEST_DISPLAY_NAME = 256 };

static const JobField RESOURCE[] = {{"Type", HOLDS_TEXT, true, .choices = CHOICES(PAI_DLC_TYPE)},
                                    {"Properties", HOLDS_MAP, true},
                                    {"DependsOn", .unused = CLOUD_ONLY},
                                    {"Condition", .unused = CLOUD_ONLY},
                                    {"Count", .unused = CLOUD_ONLY},
                                    {"DeletionPolicy", .unused = CLOUD_ONLY},
                                    {"Metadata"},
                                    {0}};
static const JobField PROPERTIES[] = {
    {"DisplayName", HOLDS_TEXT, true},
    {"WorkspaceId", HOLDS_TEXT, true},
    {"JobType", HOLDS_TEXT, true,
     .choices = CHOICES("TFJob", "PyTorchJob", "XGBoostJob", "OneFlowJob", "ElasticBatch")},
    {"JobSpecs", HOLDS_LIST, true},
    {"UserCommand", HOLDS_TEXT, true},
    {"Envs"},
    {"Priority", HOLDS_INTEGER, .least = 1, .most = 9},
    {"JobMaxRunningTimeMinutes", HOLDS_INTEGER},
    {"SuccessPolicy", HOLDS_TEXT, .choices = CHOICES("ChiefWorker", "AllWorkers")},
    {"CodeSource", HOLDS_MAP},
    {"DataSources", HOLDS_LIST},
    {"ThirdpartyLibs", HOLDS_TEXT_LIST},
    {"ThirdpartyLibDir", HOLDS_TEXT},
    {"Options", HOLDS_TEXT, .unused = CLOUD_ONLY},
    {"ResourceId", HOLDS_TEXT, .unused = CLOUD_ONLY},
    {"Settings", HOLDS_MAP, .unused = CLOUD_ONLY},
    {"UserVpc", HOLDS_MAP, .unused = CLOUD_ONLY},
    {0}};
static const JobField JOB_SPEC[] = {{"Type", HOLDS_TEXT, true},
                                    {"PodCount", HOLDS_INTEGER, true},
                                    {"Image", HOLDS_TEXT, true},
                                    {"EcsSpec", HOLDS_TEXT, true, CLOUD_ONLY "; ResourceConfig asks for resources"},
                                    {"UseSpotInstance", HOLDS_BOOLEAN, true, CLOUD_ONLY},
                                    {"ResourceConfig", HOLDS_MAP},
                                    {"ImageConfig", HOLDS_MAP, .unused = CLOUD_ONLY},
                                    {"ExtraPodSpec", HOLDS_MAP, .unused = CLOUD_ONLY},
                                    {0}};
static const JobField RESOURCE_CONFIG[] = {{"CPU", HOLDS_QUANTITY},
                                           {"GPU", HOLDS_QUANTITY},
                                           {"Memory", HOLDS_QUANTITY},
                                           {"GPUType", .unused = CLOUD_ONLY},
                                           {"SharedMemory", .unused = CLOUD_ONLY},
                                           {0}};
static const JobField CODE_SOURCE[] = {
    {"CodeSourceId", HOLDS_TEXT, true}, {"Branch", HOLDS_TEXT}, {"Commit", HOLDS_TEXT}, {"MountPath", HOLDS_TEXT}, {0}};
static const JobField DATA_SOURCE[] = {{"DataSourceId", HOLDS_TEXT, true}, {"MountPath", HOLDS_TEXT}, {0}};
static const JobField USER_VPC[] = {{"VpcId", HOLDS_TEXT, true},
                                    {"SecurityGroupId", HOLDS_TEXT},
                                    {"SwitchId", HOLDS_TEXT},
                                    {"ExtendedCIDRs", HOLDS_TEXT_LIST},
                                    {0}};

const char *const *pai_dlc_node_types(const char *job_type) {
    static const char *const tensorflow[] = {"Chief", "Worker", "PS", "Evaluator", "GraphLearn", NULL};
    static const char *const others[] = {"Master", "Worker", NULL};
    return text_equal(job_type, "TFJob") ? tensorflow : others;
}

json_t *pai_dlc_variables(const json_t *job) {
    const json_t *given = doc_get(job, "Properties.Envs");
    const char *text = json_string_value(given), *name;
    if (!given || json_is_null(given) || (text && !*text))
        return json_object();
    Error error;
    json_auto_t *variables =
        text ? doc_parse_json(text, strlen(text), DOC_DEFAULT_LIMITS, &error) : json_deep_copy(given);
    json_t *value;
    json_object_foreach (variables, name, value) {
        AUTO_FREE char *written = doc_scalar_text(value);
        if (written)
            json_object_set_new(variables, name, json_string(written));
    }
    return json_is_object(variables) ? TAKE(variables) : NULL;
}

PlanResources pai_dlc_resources(const json_t *spec) {
    PlanResources resources;
    double memory;
    quantity_read(doc_get(spec, "ResourceConfig.GPU"), &resources.gpus);
    quantity_read(doc_get(spec, "ResourceConfig.CPU"), &resources.cpu);
    quantity_read(doc_get(spec, "ResourceConfig.Memory"), &memory);
    resources.memory = (int64_t)memory;
    return resources;
}

const json_t *pai_dlc_code_source(const json_t *source, const json_t *config) {
    return json_object_get(doc_get(config, "paiDlc.codeSources"), doc_text(source, "CodeSourceId"));
}

const json_t *pai_dlc_data_source(const json_t *source, const json_t *config) {
    return json_object_get(doc_get(config, "paiDlc.dataSources"), doc_text(source, "DataSourceId"));
}

const json_t *pai_dlc_nodes(const json_t *job, const char *type) {
    size_t i;
    json_t *spec;
    json_array_foreach (doc_get(job, "Properties.JobSpecs"), i, spec)
        if (text_equal(doc_text(spec, "Type"), type) && doc_integer(spec, "PodCount", 0) > 0)
            return spec;
    return NULL;
}

static void check_nodes(const Lowering *lowering, const json_t *job) {
    const char *const *types = pai_dlc_node_types(doc_text(job, "Properties.JobType"));
    const json_t *specs = doc_get(job, "Properties.JobSpecs");
    size_t i, errors = lowering->faults->errors;
    int64_t total = 0;
    json_t *spec;
    json_array_foreach (specs, i, spec) {
        Place place = place_at("Properties.JobSpecs", i);
        fields_check(lowering, spec, place.text, JOB_SPEC, NULL);
        fields_check_member(&(Lowering){lowering->plan, lowering->faults, true}, spec, place.text, "ResourceConfig",
                            RESOURCE_CONFIG);
        const char *type = doc_text(spec, "Type");
        int64_t count = doc_integer(spec, "PodCount", 0);
        AUTO_FREE char *choices = text_join(types, ", ");
        if (type && text_index(type, types) < 0)
            faults_error(lowering->faults, place_of(place.text, "Type").text,
                         "must be one of %s for this JobType, not \"%.80s\"", choices, type);
        else if (type && count > 0 && pai_dlc_nodes(job, type) != spec)
            faults_error(lowering->faults, place_of(place.text, "Type").text, "%s is given twice", type);
        else if (text_equal(type, types[0]) && count > 1)
            faults_error(lowering->faults, place_of(place.text, "PodCount").text, "there can be only one %s", type);
        total += count > 0 && count <= INT32_MAX ? count : 0;
    }
    if (errors == lowering->faults->errors && json_array_size(specs) && !pai_dlc_nodes(job, types[0]) &&
        !pai_dlc_nodes(job, "Worker"))
        faults_error(lowering->faults, "Properties.JobSpecs", "needs a %s or a Worker with a PodCount above 0",
                     types[0]);
    pod_fits(lowering, job, total, "Properties.JobSpecs");
}

static void check_source(const Lowering *lowering, const json_t *source, const char *place, const JobField *fields,
                         const json_t *configured, const char *section) {
    fields_check(lowering, source, place, fields, NULL);
    const char *id = doc_text(source, fields[0].name), *mount = doc_text(source, "MountPath");
    if (mount && *mount && *mount != '/')
        faults_error(lowering->faults, place_of(place, "MountPath").text, "must be an absolute path");
    if (id && !configured)
        faults_error(&lowering->plan->gaps, place_of(place, fields[0].name).text,
                     "\"%s\" is not in the configuration's paiDlc.%s", id, section);
}

bool pai_dlc_check(const Lowering *lowering, const json_t *job, const json_t *config) {
    Faults *faults = lowering->faults;
    fields_check(lowering, job, "", RESOURCE, NULL);
    const json_t *properties = fields_check_member(lowering, job, "", "Properties", PROPERTIES);
    const char *name = doc_text(properties, "DisplayName"), *type = doc_text(properties, "JobType");
    if (name && (strlen(name) > LONGEST_DISPLAY_NAME || !text_matches(name, "[-A-Za-z0-9_.]*")))
        faults_error(faults, "Properties.DisplayName",
                     "may have up to %d letters, digits, underscores, periods and hyphens", LONGEST_DISPLAY_NAME);
    const char *policy = type && !text_equal(type, "TFJob") ? doc_text(properties, "SuccessPolicy") : NULL;
    if (text_equal(policy, "ChiefWorker"))
        faults_error(faults, "Properties.SuccessPolicy", "ChiefWorker needs the JobType TFJob");
    else if (text_equal(policy, "AllWorkers"))
        faults_warning(faults, "Properties.SuccessPolicy", "has no effect unless JobType is TFJob");
    check_nodes(lowering, job);

    json_auto_t *variables = pai_dlc_variables(job);
    if (!variables)
        faults_error(faults, "Properties.Envs", "must be a mapping from names to values, or a JSON object as text");
    variables_check(lowering, variables, "Properties.Envs");

    const json_t *vpc = fields_check_member(lowering, properties, "Properties", "UserVpc", USER_VPC);
    if (doc_text(vpc, "SwitchId") && *doc_text(vpc, "SwitchId") && !json_array_size(doc_get(vpc, "ExtendedCIDRs")))
        faults_error(faults, "Properties.UserVpc.ExtendedCIDRs", "is required with SwitchId");

    json_t *source = doc_get(properties, "CodeSource");
    if (json_is_object(source))
        check_source(lowering, source, "Properties.CodeSource", CODE_SOURCE, pai_dlc_code_source(source, config),
                     "codeSources");
    size_t i;
    json_array_foreach (doc_get(properties, "DataSources"), i, source)
        check_source(lowering, source, place_at("Properties.DataSources", i).text, DATA_SOURCE,
                     pai_dlc_data_source(source, config), "dataSources");
    return !faults->errors;
}
