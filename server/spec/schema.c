#include "server/spec/schema.h"

#include "algorithms/search.h"
#include "server/collectors/collection.h"
#include "server/notify/hook.h"

const char *const parameter_type_names[] = {"double", "int", "discrete", "categorical", NULL};
const char *const distribution_names[] = {"uniform", "logUniform", "normal", "logNormal", NULL};
const char *const strategy_names[] = {"min", "max", "latest", "atBest", NULL};
const char *const resume_policy_names[] = {"Never", "LongRunning", "FromVolume", NULL};
static const char *const directions[] = {"minimize", "maximize", NULL};

#define TEXTS ITEM(FIELD_TEXT)
#define OBJECTS(fields) ITEM(FIELD_OBJECT, .members = (fields))
#define FROM(least) .min = (least), .max = INT32_MAX
#define SET_BY_SERVICE(name, type)                                                                                     \
    { (name), (type), "Set by the service.", .ignored = true }
#define NOT_USED(name, type)                                                                                           \
    { (name), (type), "Accepted for Kubernetes clients, and not used.", .ignored = true }

static const Field metadata[] = {
    {"name", FIELD_TEXT, "Unique in the namespace."},
    {"generateName", FIELD_TEXT, "Without a name, the start of one that ends in five random characters."},
    {"namespace", FIELD_TEXT, "Exists as soon as it is named."},
    {"labels", FIELD_MAP, "For selectors. Trials inherit an Experiment's labels.", .item = TEXTS},
    {"annotations", FIELD_MAP, "Free text. trimpot/directory and trimpot/path set local trials' folder and PATH.",
     .item = TEXTS},
    SET_BY_SERVICE("uid", FIELD_TEXT),
    SET_BY_SERVICE("resourceVersion", FIELD_TEXT),
    SET_BY_SERVICE("generation", FIELD_INTEGER),
    SET_BY_SERVICE("creationTimestamp", FIELD_TEXT),
    NOT_USED("deletionTimestamp", FIELD_TEXT),
    NOT_USED("deletionGracePeriodSeconds", FIELD_INTEGER),
    NOT_USED("selfLink", FIELD_TEXT),
    NOT_USED("clusterName", FIELD_TEXT),
    NOT_USED("finalizers", FIELD_ANY),
    NOT_USED("managedFields", FIELD_ANY),
    NOT_USED("ownerReferences", FIELD_ANY),
    {0},
};

static const Field feasible_space[] = {
    {"min", FIELD_NUMERAL, "The least value of an int or double."},
    {"max", FIELD_NUMERAL, "The greatest value of an int or double."},
    {"step", FIELD_NUMERAL, "Allows only min, min + step and so on. An int's default is 1."},
    {"list", FIELD_LIST, "The values of a discrete or categorical parameter, passed on as spelled.", .item = TEXTS},
    {"distribution", FIELD_TEXT, "How values are drawn from min to max. The log ones need a positive min.",
     .choices = distribution_names, .otherwise = "\"uniform\""},
    {0},
};

static const Field when[] = {
    {"parameter", FIELD_TEXT, "The name of the parameter that decides.", .required = true},
    {"in", FIELD_LIST, "Its values for which this parameter is active.", .item = TEXTS, .required = true},
    {0},
};

static const Field parameter[] = {
    {"name", FIELD_TEXT, "Unique among the parameters.", .required = true},
    {"parameterType", FIELD_TEXT, "A range (double, int), ordered numbers (discrete) or unordered choices.",
     .choices = parameter_type_names, .required = true},
    {"feasibleSpace", FIELD_OBJECT, "The values that it may take.", .members = feasible_space, .required = true},
    {"when", FIELD_OBJECT, "A condition, or a list of them. Unless all hold, the parameter has no value.",
     .members = when, .or_list = true},
    {"default", FIELD_TEXT, "The value that a trial is taken to have had if it ran, or was imported, without it."},
    {0},
};

static const Field metric_strategy[] = {
    {"name", FIELD_TEXT, "A declared metric.", .required = true},
    {"value", FIELD_TEXT, "Which of its reports counts. atBest is the one that goes with the objective's.",
     .choices = strategy_names, .required = true},
    {0},
};

static const Field additional_objective[] = {
    {"name", FIELD_TEXT, "The metric.", .required = true},
    {"type", FIELD_TEXT, "Which way is better.", .choices = directions, .required = true},
    {0},
};

static const Field constraint[] = {
    {"name", FIELD_TEXT, "The metric.", .required = true},
    {"min", FIELD_NUMBER, "Its least acceptable value."},
    {"max", FIELD_NUMBER, "Its greatest acceptable value."},
    {0},
};

static const Field objective[] = {
    {"type", FIELD_TEXT, "Which way is better.", .choices = directions, .required = true},
    {"objectiveMetricName", FIELD_TEXT, "The metric to optimise.", .required = true},
    {"goal", FIELD_NUMBER, "The experiment succeeds once a trial reaches this value."},
    {"additionalMetricNames", FIELD_LIST, "Other metrics to collect.", .item = TEXTS},
    {"stepMetricName", FIELD_TEXT, "A metric, such as epoch, whose latest value is the step of reports without one."},
    {"metricStrategies", FIELD_LIST,
     "Which report of a metric counts. The default is the best one, and the latest for a constraint.",
     .item = OBJECTS(metric_strategy)},
    {"additionalObjectives", FIELD_LIST, "Further objectives. The front is in status.paretoTrialList.",
     .item = OBJECTS(additional_objective)},
    {"constraints", FIELD_LIST, "Bounds on metrics. A trial outside them is never optimal.",
     .item = OBJECTS(constraint)},
    {0},
};

static const Field setting[] = {
    {"name", FIELD_TEXT, "The setting, such as random_state.", .required = true},
    {"value", FIELD_TEXT, "Its value.", .required = true},
    {0},
};

static const Field algorithm[] = {
    {"algorithmName", FIELD_TEXT, "The sampler.", .list_choices = search_algorithms, .otherwise = "\"auto\""},
    {"algorithmSettings", FIELD_LIST, "The sampler's settings.", .item = OBJECTS(setting)},
    {0},
};

static const Field early_stopping[] = {
    {"algorithmName", FIELD_TEXT, "The stopper.", .list_choices = stopper_algorithms, .required = true},
    {"algorithmSettings", FIELD_LIST, "The stopper's settings.", .item = OBJECTS(setting)},
    {0},
};

static const Field cost[] = {
    {"metricName", FIELD_TEXT, "A metric with the trial's running total. By default, seconds of run time times GPUs."},
    {"max", FIELD_NUMBER, "Succeeds once all attempts together have cost this much."},
    {0},
};

static const Field trial_parameter[] = {
    {"name", FIELD_TEXT, "The NAME in ${trialParameters.NAME}.", .required = true},
    {"description", FIELD_TEXT, "For people."},
    {"reference", FIELD_TEXT, "A parameter's name, or a field of the job such as ${trialSpec.Name}.", .required = true},
    {0},
};

static const Field template_source[] = {
    {"configMapName", FIELD_TEXT, "The ConfigMap.", .required = true},
    {"configMapNamespace", FIELD_TEXT, "Its namespace; by default the experiment's."},
    {"templatePath", FIELD_TEXT, "The key that holds the template.", .required = true},
    {0},
};

static const Field trial_template[] = {
    {"command", FIELD_LIST, "Short for a Job with one container that runs this program and arguments.", .item = TEXTS},
    {"env", FIELD_LIST, "With command: variables, as in a container.", .item = ITEM(FIELD_OBJECT)},
    {"resources", FIELD_OBJECT, "With command: requests and limits, as in a container."},
    {"image", FIELD_TEXT, "With command: the container's image, used on Kubernetes and with container."},
    {"container", FIELD_BOOLEAN, "Runs the job in its images, also outside Kubernetes."},
    {"workingDir", FIELD_TEXT, "With command: the folder to run in."},
    {"backoffLimit", FIELD_INTEGER, "How often a failed trial is tried again, if the job cannot say.", FROM(0)},
    {"activeDeadlineSeconds", FIELD_INTEGER, "The time after which a trial fails, if the job cannot say.", FROM(1)},
    {"trialSpec", FIELD_OBJECT, "The whole job: a Kubernetes object, a PAI-DLC job or a Racetrack manifest."},
    {"configMap", FIELD_OBJECT, "Where the job is kept as text. It is read for each trial.",
     .members = template_source},
    {"trialParameters", FIELD_LIST, "The template's placeholders; by default each parameter under its own name.",
     .item = OBJECTS(trial_parameter)},
    {"primaryContainerName", FIELD_TEXT, "The container that metrics come from."},
    {"primaryPodLabels", FIELD_MAP, "Selects the replica that metrics come from.", .item = TEXTS},
    {"successCondition", FIELD_TEXT, "A GJSON path that holds once the job has succeeded."},
    {"failureCondition", FIELD_TEXT, "A GJSON path that holds once the job has failed."},
    {"retain", FIELD_BOOLEAN, "Keeps finished jobs in the cluster. Logs and results are always kept.",
     .otherwise = "false"},
    {0},
};

static const Field collector[] = {
    {"kind", FIELD_TEXT, "StdOut (the default), File, TensorFlowEvent, PrometheusMetric, Custom, Push or None."},
    {"customCollector", FIELD_OBJECT, "For Custom: a container that runs beside the trial and reports its metrics."},
    {0},
};

static const Field file_system_path[] = {
    {"path", FIELD_TEXT, "Where the trial writes. Each trial gets a private copy of the path."},
    {"kind", FIELD_TEXT, "File, or Directory for TensorFlowEvent."},
    {"format", FIELD_TEXT, "TEXT (the default), JSON or CSV."},
    {0},
};

static const Field http_header[] = {
    {"name", FIELD_TEXT, "The header.", .required = true},
    {"value", FIELD_TEXT, "Its value.", .otherwise = "\"\""},
    {0},
};

static const Field http_get[] = {
    {"path", FIELD_TEXT, "By default /metrics."},
    {"port", FIELD_INTEGER, "By default 8080.", .min = 1, .max = UINT16_MAX},
    {"host", FIELD_TEXT, "Ignored: the trial itself is scraped."},
    {"scheme", FIELD_TEXT, "HTTP (the default) or HTTPS."},
    {"httpHeaders", FIELD_LIST, "Sent with each request.", .item = OBJECTS(http_header)},
    {0},
};

static const Field filter[] = {
    {"style", FIELD_TEXT, "equals (name=value, the default), colon (name: value, and printed dicts) or json.",
     .choices = collector_style_names},
    {"metricsFormat", FIELD_LIST, "Regular expressions whose first two groups are a name and a value.", .item = TEXTS},
    {0},
};

static const Field metrics_source[] = {
    {"fileSystemPath", FIELD_OBJECT, "For File, TensorFlowEvent and Custom.", .members = file_system_path},
    {"httpGet", FIELD_OBJECT, "For PrometheusMetric.", .members = http_get},
    {"filter", FIELD_OBJECT, "For text that is not name=value.", .members = filter},
    {0},
};

static const Field metrics_collector[] = {
    {"collector", FIELD_OBJECT, "How metrics are read.", .members = collector},
    {"source", FIELD_OBJECT, "Where they are read.", .members = metrics_source},
    {0},
};

static const Field graph[] = {
    {"numLayers", FIELD_INTEGER, "Layers of the network.", FROM(1), .required = true},
    {"inputSizes", FIELD_LIST, "The shape of its input; enas needs it.", .item = ITEM(FIELD_INTEGER, FROM(1))},
    {"outputSizes", FIELD_LIST, "The shape of its output; enas needs it.", .item = ITEM(FIELD_INTEGER, FROM(1))},
    {0},
};

static const Field operation[] = {
    {"operationType", FIELD_TEXT, "Such as convolution; the training code gives it meaning.", .required = true},
    {"parameters", FIELD_LIST, "Its variants. A double needs a step.", .item = OBJECTS(parameter)},
    {0},
};

static const Field nas[] = {
    {"graphConfig", FIELD_OBJECT, "The network's outline.", .members = graph, .required = true},
    {"operations", FIELD_LIST, "What a layer can be.", .item = OBJECTS(operation), .required = true},
    {0},
};

static const Field warm_start[] = {
    {"experiments", FIELD_LIST, "Names of experiments in this namespace.", .item = TEXTS, .required = true},
    {0},
};

static const Field secret_key[] = {
    {"name", FIELD_TEXT, "A Secret of this namespace.", .required = true},
    {"key", FIELD_TEXT, "Its key that holds the URL.", .required = true},
    {0},
};

static const Field url_source[] = {
    {"secretKeyRef", FIELD_OBJECT, "Where the URL is kept.", .members = secret_key, .required = true},
    {0},
};

static const Field hook[] = {
    {"url", FIELD_TEXT, "Gets a POST for each event. Whoever reads the experiment sees it."},
    {"urlFrom", FIELD_OBJECT, "In place of url: a Secret that holds it.", .members = url_source},
    {"events", FIELD_LIST, "By default Succeeded, Failed and Stalled.",
     .item = ITEM(FIELD_TEXT, .choices = notify_event_names)},
    {0},
};

static const Field confirm[] = {
    {"trialCount", FIELD_INTEGER, "How many of maxTrialCount run the leading points again.", FROM(1), .required = true},
    {0},
};

static const Field spec[] = {
    {"objective", FIELD_OBJECT, "What to optimise.", .members = objective, .required = true},
    {"parameters", FIELD_LIST, "The search space.", .item = OBJECTS(parameter)},
    {"where", FIELD_LIST, "Conditions that every point must meet, such as batch * width <= 60000.", .item = TEXTS},
    {"nasConfig", FIELD_OBJECT, "In place of parameters: architectures for enas or darts.", .members = nas},
    {"algorithm", FIELD_OBJECT, "Chooses each trial's parameters.", .members = algorithm, .otherwise = "{}"},
    {"earlyStopping", FIELD_OBJECT, "Stops trials that do badly.", .members = early_stopping},
    {"cost", FIELD_OBJECT, "A budget of compute. With it, auto weighs a point's promise against its cost.",
     .members = cost},
    {"parallelTrialCount", FIELD_INTEGER, "Trials active at once.", FROM(1), .otherwise = "3"},
    {"maxTrialCount", FIELD_INTEGER, "Succeeds after this many finished trials; unlimited by default.", FROM(1)},
    {"maxFailedTrialCount", FIELD_INTEGER, "Fails after this many trials failed or gave no metrics.", FROM(0)},
    {"activeDeadlineSeconds", FIELD_INTEGER, "Succeeds after this much time.", FROM(1)},
    {"patience", FIELD_INTEGER, "Succeeds after this many finished trials in a row with no new optimum.", FROM(1)},
    {"confirm", FIELD_OBJECT, "For a noisy objective: ends with repeats, and picks the optimum by their estimate.",
     .members = confirm},
    {"suspend", FIELD_BOOLEAN, "True starts no more trials."},
    {"resumePolicy", FIELD_TEXT, "Unless Never, raising the limit that ended the experiment restarts it.",
     .choices = resume_policy_names, .otherwise = "\"LongRunning\""},
    {"runner", FIELD_TEXT, "local, kubernetes, slurm, pai-dlc, or external for workers that ask and tell."},
    {"leaseSeconds", FIELD_INTEGER, "An external trial that is silent for this long fails.", FROM(1)},
    {"trialTemplate", FIELD_OBJECT, "What a trial runs: one of command, trialSpec and configMap.",
     .members = trial_template},
    {"metricsCollectorSpec", FIELD_OBJECT, "How trials' metrics are collected.", .members = metrics_collector,
     .otherwise = "{}"},
    {"initialTrials", FIELD_LIST, "Points to run first, each a mapping from names to values. More can be added.",
     .item = ITEM(FIELD_MAP, .item = TEXTS)},
    {"notify", FIELD_LIST, "Webhooks that hear of the experiment's events.", .item = OBJECTS(hook)},
    {"warmStart", FIELD_OBJECT, "Learns from earlier experiments' trials that fit this space.", .members = warm_start},
    {0},
};

#define HEADER(version, kind)                                                                                          \
    {"apiVersion", FIELD_TEXT, "Always " version ".", .choices = CHOICES(version), .required = true},                  \
        {"kind", FIELD_TEXT, "Always " kind ".", .choices = CHOICES(kind), .required = true}, {                        \
        "metadata", FIELD_OBJECT, "Name, namespace, labels and annotations.", .members = metadata, .required = true    \
    }

static const Field experiment[] = {
    HEADER("kubeflow.org/v1beta1", "Experiment"),
    {"spec", FIELD_OBJECT, "What to search, and how.", .members = spec, .required = true},
    SET_BY_SERVICE("status", FIELD_OBJECT),
    {0},
};

static const Field config_map[] = {
    HEADER("v1", "ConfigMap"),
    {"data", FIELD_MAP, "Trial templates, or values for trials' variables.", .item = TEXTS},
    {0},
};

static const Field secret[] = {
    HEADER("v1", "Secret"),
    {"type", FIELD_TEXT, "For Kubernetes clients.", .otherwise = "\"Opaque\""},
    {"data", FIELD_MAP, "Values in base64. They are never read back.", .item = TEXTS},
    {"stringData", FIELD_MAP, "Values as plain text. They are moved to data.", .item = TEXTS},
    {0},
};

const Field experiment_schema = {"Experiment", FIELD_OBJECT, "A search for the parameters that give the best result.",
                                 .members = experiment};
const Field config_map_schema = {"ConfigMap", FIELD_OBJECT, "Named texts for trials.", .members = config_map};
const Field secret_schema = {"Secret", FIELD_OBJECT, "Write-only values for trials' variables.", .members = secret};

json_t *experiment_json_schema(void) {
    json_t *schema =
        json_pack("{s:s, s:s}", "$schema", "http://json-schema.org/draft-07/schema#", "title", "Trimpot Experiment");
    json_object_update_new(schema, schema_describe(&experiment_schema, true));
    return schema;
}
