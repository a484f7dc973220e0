#include "server/config/schema.h"

const char *const config_log_levels[] = {"debug", "info", "warning", "error", NULL};

static const Field tls[] = {
    {"certificate", FIELD_TEXT, "PEM file with the certificate and its chain."},
    {"key", FIELD_TEXT, "PEM file with the private key."},
    {0},
};

static const Field logging[] = {
    {"level", FIELD_TEXT, "The least severe lines that are written.", .choices = config_log_levels,
     .otherwise = "\"info\""},
    {"format", FIELD_TEXT, "Plain lines, or one JSON object a line.", .choices = CHOICES("text", "json"),
     .otherwise = "\"text\""},
    {0},
};

static const Field limits[] = {
    {"documentBytes", FIELD_INTEGER, "Size of a request body or manifest.", .min = 1024, .max = 1 << 30,
     .otherwise = "4194304"},
    {"documentDepth", FIELD_INTEGER, "Nesting in a document.", .min = 16, .max = 256, .otherwise = "64"},
    {"documentNodes", FIELD_INTEGER, "Values in a document, with YAML aliases expanded.", .min = 100, .max = INT32_MAX,
     .otherwise = "500000"},
    {"parameters", FIELD_INTEGER, "Parameters of an experiment.", .min = 1, .max = 100000, .otherwise = "1000"},
    {"listEntries", FIELD_INTEGER, "Entries in a list of a manifest.", .min = 1, .max = INT32_MAX,
     .otherwise = "10000"},
    {"parallelTrials", FIELD_INTEGER, "The largest parallelTrialCount.", .min = 1, .max = INT32_MAX,
     .otherwise = "10000"},
    {"logLineBytes", FIELD_INTEGER, "Length of a log line that is read for metrics.", .min = 64, .max = 1 << 30,
     .otherwise = "1048576"},
    {"uploadBytes", FIELD_INTEGER, "Files that workers may upload for each trial.", .max = 1LL << 53,
     .otherwise = "1073741824"},
    {"logBytes", FIELD_INTEGER, "Log kept for each attempt: its newest part.", .min = 4096, .max = 1LL << 53,
     .otherwise = "1073741824"},
    {0},
};

static const Field notify[] = {
    {"hosts", FIELD_LIST, "The only hosts that are called, each HOST or HOST:PORT.", .item = ITEM(FIELD_TEXT),
     .otherwise = "[]"},
    {"stalledSeconds", FIELD_INTEGER, "An experiment with no running trial for this long is Stalled.", .min = 1,
     .max = INT32_MAX, .otherwise = "600"},
    {"retrySeconds", FIELD_INTEGER, "An event that still fails at this age is dropped.", .max = INT32_MAX,
     .otherwise = "86400"},
    {0},
};

static const Field kubernetes[] = {
    {"kubeconfig", FIELD_TEXT, "In place of KUBECONFIG, ~/.kube/config and the pod's service account."},
    {"context", FIELD_TEXT, "In place of the kubeconfig's current context."},
    {"namespace", FIELD_TEXT, "Holds every job, in place of each experiment's own namespace."},
    {"sidecarImage", FIELD_TEXT, "An image of Trimpot, for the File and TensorFlowEvent collectors."},
    {"trialsVolume", FIELD_OBJECT, "The volume that holds trialsFolder, as a pod would write it."},
    {"maxLogStreams", FIELD_INTEGER, "Pod logs that are followed at once; the others are fetched now and then.",
     .max = 100000, .otherwise = "500"},
    {0},
};

#define CONTAINER_OPTIONS                                                                                              \
    {"globalOptions", FIELD_LIST, "For every command of that program.", .item = ITEM(FIELD_TEXT)}, {                   \
        "runOptions", FIELD_LIST, "For starting a container, such as --volume=/data:/data.", .item = ITEM(FIELD_TEXT)  \
    }

static const Field containers[] = {
    {"default", FIELD_BOOLEAN, "trialTemplate.container for a job that names its images.", .otherwise = "false"},
    {"program", FIELD_TEXT, "Podman, Docker or Apptainer. By default podman, or else docker."},
    CONTAINER_OPTIONS,
    {0},
};

static const Field slurm_containers[] = {
    {"program", FIELD_TEXT, "Apptainer or Singularity, as the nodes find it.", .otherwise = "\"apptainer\""},
    CONTAINER_OPTIONS,
    {0},
};

static const Field slurm[] = {
    {"partition", FIELD_TEXT, "sbatch's --partition, unless an experiment names one."},
    {"account", FIELD_TEXT, "sbatch's --account, unless an experiment names one."},
    {"time", FIELD_TEXT, "sbatch's --time, unless an experiment names one."},
    {"options", FIELD_LIST, "More options for sbatch, such as --qos=short.", .item = ITEM(FIELD_TEXT)},
    {"containers", FIELD_OBJECT, "How the nodes run images.", .members = slurm_containers, .otherwise = "{}"},
    {"pollSeconds", FIELD_NUMBER, "Between two reads of the queue.", .otherwise = "5"},
    {0},
};

static const Field code_source[] = {
    {"url", FIELD_TEXT, "What git clones.", .required = true},
    {"branch", FIELD_TEXT, "The branch, unless the job names one."},
    {"commit", FIELD_TEXT, "The commit, unless the job names a branch or a commit."},
    {"mountPath", FIELD_TEXT, "The path by which jobs know the code, unless they name one."},
    {0},
};

static const Field data_source[] = {
    {"path", FIELD_TEXT, "An absolute folder on the machines that run trials.", .required = true},
    {"mountPath", FIELD_TEXT, "The path by which jobs know the folder, unless they name one."},
    {0},
};

static const Field pai_dlc[] = {
    {"region", FIELD_TEXT, "Where the pai-dlc runner submits jobs, in place of ALIBABA_CLOUD_REGION_ID."},
    {"endpoint", FIELD_TEXT, "The API's host, in place of the region's public one."},
    {"workspaceId", FIELD_TEXT, "The workspace of a template that is a plain command."},
    {"ecsSpec", FIELD_TEXT, "The instance type of a template that is a plain command."},
    {"pollSeconds", FIELD_NUMBER, "Between two looks at a job.", .otherwise = "10"},
    {"delaySeconds", FIELD_NUMBER, "The longest that the cloud takes to show a new job or log line.",
     .otherwise = "30"},
    {"codeSources", FIELD_MAP, "Repositories, by CodeSourceId.", .item = ITEM(FIELD_OBJECT, .members = code_source),
     .otherwise = "{}"},
    {"dataSources", FIELD_MAP, "Folders, by DataSourceId.", .item = ITEM(FIELD_OBJECT, .members = data_source),
     .otherwise = "{}"},
    {0},
};

static const Field job_type[] = {
    {"command", FIELD_LIST, "What a trial runs in the checkout.", .item = ITEM(FIELD_TEXT), .required = true},
    {0},
};

static const Field racetrack[] = {
    {"jobTypes", FIELD_MAP, "By jobtype, with or without its version.", .item = ITEM(FIELD_OBJECT, .members = job_type),
     .otherwise = "{}"},
    {0},
};

static const Field training_runtime[] = {
    {"framework", FIELD_TEXT, "Decides the nodes' variables, and how Kubeflow's SDK starts a function.",
     .choices = CHOICES("torch", "jax", "xgboost", "none"), .required = true},
    {"image", FIELD_TEXT, "The nodes' image, unless the job names one.", .required = true},
    {"numNodes", FIELD_INTEGER, "Nodes, unless the job says.", .min = 1, .max = INT32_MAX, .otherwise = "1"},
    {0},
};

static const Field trainer[] = {
    {"runtimes", FIELD_MAP, "By the name in a TrainJob's runtimeRef.",
     .item = ITEM(FIELD_OBJECT, .members = training_runtime), .otherwise = "{}"},
    {0},
};

const Field config_fields[] = {
    {"listen", FIELD_TEXT, "HOST:PORT of the service."},
    {"allowInsecure", FIELD_BOOLEAN, "Allows plain HTTP beyond loopback.", .otherwise = "false"},
    {"tls", FIELD_OBJECT, "Serves HTTPS. Without files, a certificate is made on first use.", .members = tls},
    {"publicUrl", FIELD_TEXT, "How trials on other machines reach the service."},
    {"grpcListen", FIELD_TEXT, "HOST:PORT without TLS for Katib's gRPC, where publicUrl cannot carry it."},
    {"trialsFolder", FIELD_TEXT, "Holds a folder for each trial."},
    {"runner", FIELD_TEXT, "The runner of an experiment that names none.", .otherwise = "\"local\""},
    {"editorRunners", FIELD_LIST, "Runners that editors may use, although their trials have the service's rights.",
     .item = ITEM(FIELD_TEXT), .otherwise = "[]"},
    {"maxRunningTrials", FIELD_INTEGER, "Trials running on this host, over all experiments.", .min = 1,
     .max = INT32_MAX, .otherwise = "1024"},
    {"gpus", FIELD_LIST, "Ids of the GPUs to hand out.", .item = ITEM(FIELD_TEXT)},
    {"keepBestTrials", FIELD_INTEGER, "Keeps the files of only this many best trials; 0 keeps all.", .max = INT32_MAX,
     .otherwise = "0"},
    {"stopGraceSeconds", FIELD_INTEGER, "Between TERM and KILL, unless the job says.", .max = 86400, .otherwise = "30"},
    {"log", FIELD_OBJECT, "The service's own log.", .members = logging, .otherwise = "{}"},
    {"limits", FIELD_OBJECT, "Input past these is refused.", .members = limits, .otherwise = "{}"},
    {"containers", FIELD_OBJECT, "Running trials in their images.", .members = containers, .otherwise = "{}"},
    {"notify", FIELD_OBJECT, "The webhooks of spec.notify.", .members = notify, .otherwise = "{}"},
    {"kubernetes", FIELD_OBJECT, "The kubernetes runner.", .members = kubernetes, .otherwise = "{}"},
    {"slurm", FIELD_OBJECT, "The slurm runner.", .members = slurm, .otherwise = "{}"},
    {"paiDlc", FIELD_OBJECT, "The pai-dlc runner, and what ids in PAI-DLC jobs stand for elsewhere.",
     .members = pai_dlc, .otherwise = "{}"},
    {"trainer", FIELD_OBJECT, "Kubeflow Trainer's runtimes.", .members = trainer, .otherwise = "{}"},
    {"racetrack", FIELD_OBJECT, "Racetrack job types.", .members = racetrack, .otherwise = "{}"},
    {0},
};
