#include "server/api/routes.h"

#include <string.h>

#include "base/text.h"

#define KATIB "/apis/" KATIB_API
#define TRAINER "/apis/" TRAINER_API
#define CORE "/api/v1"
#define OURS "/trimpot/v1"
#define IN "/namespaces/{namespace}"
#define EXPERIMENT KATIB IN "/experiments/{name}"
#define TRIAL KATIB IN "/trials/{name}"

#define LISTING                                                                                                        \
    "labelSelector fieldSelector limit continue brief watch resourceVersion timeoutSeconds allowWatchBookmarks wait"
#define WRITING "dryRun fieldValidation"
#define LOGGING "follow tailLines limitBytes fromByte toByte replica attempt"

// clang-format off
#define READS(group, plural, type) \
    {"GET", group IN plural "/{name}", ACCESS_READER, handle_get, type, "read", "Read one", "brief", NULL, "-"}, \
    {"GET", group IN plural, ACCESS_READER, handle_list, type, "list", "List or watch a namespace", LISTING, NULL, "-List"}, \
    {"GET", group plural, ACCESS_READER, handle_list, type, "listAll", "List or watch all namespaces", LISTING, NULL, "-List"}

#define WRITES(group, plural, type) \
    {"POST", group IN plural, ACCESS_EDITOR, handle_create, type, "create", "Create one", WRITING, "-", "-"}, \
    {"PUT", group IN plural "/{name}", ACCESS_EDITOR, handle_replace, type, "replace", "Replace one", WRITING, "-", "-"}, \
    {"PATCH", group IN plural "/{name}", ACCESS_EDITOR, handle_patch, type, "patch", "Change one", WRITING, "Patch", "-"}, \
    {"DELETE", group IN plural "/{name}", ACCESS_EDITOR, handle_delete, type, "delete", "Delete one", "dryRun", "DeleteOptions", "Status"}

// The first match wins, so the busiest routes come first.
const Route routes[] = {
    {"POST", TRIAL "/metrics", ACCESS_TRIAL, handle_action, &trial_type, "report", "Report metrics",
     "Idempotency-Key", "Report", "Verdict", COMMAND_METRICS, .quick = true},
    {"POST", TRIAL "/log", ACCESS_WORKER, handle_log_upload, &trial_type, "addToLogOf", "Add to an outside attempt's log",
     "attempt replica offset", BYTES_TYPE, "Uploaded"},
    {"PUT", TRIAL "/files/{path}", ACCESS_WORKER, handle_file_upload, &trial_type, "uploadFileOf",
     "Upload a file of an outside attempt, or a piece of it", "attempt offset size", BYTES_TYPE, "Uploaded"},
    {"POST", EXPERIMENT "/ask", ACCESS_WORKER, handle_action, &experiment_type, "ask", "Take trials to work on",
     "Idempotency-Key", "Ask", "Asked", COMMAND_ASK, .quick = true},
    {"POST", TRIAL "/tell", ACCESS_WORKER, handle_action, &trial_type, "tell", "Finish a trial that was asked for",
     NULL, "Tell", "-", COMMAND_TELL, .quick = true},
    {"POST", TRIAL "/folder", ACCESS_WORKER, handle_trial_folder, &trial_type, "makeFolderOf",
     "Make the trial's folder, and tell its path", NULL, NULL, "Folder"},
    {"POST", TRIAL "/kill", ACCESS_EDITOR, handle_action, &trial_type, "kill", "Kill a trial",
     NULL, NULL, "-", COMMAND_KILL, .quick = true},
    {"POST", TRIAL "/retry", ACCESS_EDITOR, handle_action, &trial_type, "retry", "Queue a finished trial's point again",
     "Idempotency-Key", NULL, "Status", COMMAND_RETRY, .quick = true},
    {"POST", TRIAL "/invalidate", ACCESS_EDITOR, handle_action, &trial_type, "invalidate",
     "Take a trial's result out of the optimum and the search", NULL, "Invalidate", "-", COMMAND_INVALIDATE, .quick = true},
    {"POST", EXPERIMENT "/invalidate", ACCESS_EDITOR, handle_action, &experiment_type, "invalidateTrialsOf",
     "Invalidate trials by time or revision", NULL, "InvalidateMany", "Invalidated", COMMAND_INVALIDATE_MANY, .quick = true},
    {"POST", EXPERIMENT "/import", ACCESS_EDITOR, handle_action, &experiment_type, "importInto", "Import past results",
     NULL, "Import", "Imported", COMMAND_IMPORT, .quick = true},
    {"POST", EXPERIMENT "/queue", ACCESS_EDITOR, handle_action, &experiment_type, "queuePointIn", "Queue a point",
     "Idempotency-Key", "Point", "Status", COMMAND_QUEUE, .quick = true},
    {"DELETE", EXPERIMENT "/queue/{path}", ACCESS_EDITOR, handle_dequeue, &experiment_type, "removePointFrom",
     "Remove the waiting point that has this id", NULL, NULL, "Status", .quick = true},
    {"POST", EXPERIMENT "/interrupt", ACCESS_EDITOR, handle_action, &experiment_type, "interrupt",
     "Suspend, and stop the active trials", NULL, NULL, "-", COMMAND_INTERRUPT, .quick = true},

    READS(KATIB, "/experiments", &experiment_type), WRITES(KATIB, "/experiments", &experiment_type),
    READS(KATIB, "/trials", &trial_type),
    READS(KATIB, "/suggestions", &suggestion_type),
    {"GET", CORE "/namespaces/kubeflow-system/configmaps/kubeflow-trainer-public", ACCESS_READER, handle_trainer_version,
     NULL, "readTrainerVersion", "Tell Kubeflow's SDK which Trainer is followed", NULL, NULL, "Object"},
    READS(CORE, "/configmaps", &config_map_type), WRITES(CORE, "/configmaps", &config_map_type),
    READS(CORE, "/secrets", &secret_type), WRITES(CORE, "/secrets", &secret_type),

    {"GET", TRIAL "/metrics", ACCESS_READER, handle_metrics, &trial_type, "readMetricsOf", "Read the metric points",
     "attempt maxPoints", NULL, "Points"},
    {"GET", TRIAL "/log", ACCESS_READER, handle_log, &trial_type, "readLogOf", "Read or follow a log",
     LOGGING, NULL, "text/plain"},
    {"GET", TRIAL "/logs", ACCESS_READER, handle_log_list, &trial_type, "listLogsOf", "List the logs",
     "attempt", NULL, "Logs"},
    {"GET", TRIAL "/files", ACCESS_READER, handle_files, &trial_type, "listFilesOf", "List the trial's folder",
     NULL, NULL, "Files"},
    {"GET", TRIAL "/files/{path}", ACCESS_READER, handle_files, &trial_type, "readFileOf",
     "Download a file, or list a folder", NULL, NULL, "Files " BYTES_TYPE},
    {"GET", TRIAL "/command", ACCESS_READER, handle_command, &trial_type, "readCommandOf",
     "Read a shell command that runs it again", NULL, NULL, "Command"},
    {"GET", EXPERIMENT "/queue", ACCESS_READER, handle_queue, &experiment_type, "listQueueOf",
     "List the points that wait to become trials", "limit", NULL, "Queue"},
    {"GET", EXPERIMENT "/manifest", ACCESS_READER, handle_manifest, &experiment_type, "readManifestOf",
     "Read the manifest without its defaults", NULL, NULL, "-"},
    {"GET", EXPERIMENT "/export", ACCESS_READER, handle_export, &experiment_type, "export", "Export a row per trial",
     "format", NULL, "Rows text/csv"},
    {"GET", EXPERIMENT "/advice", ACCESS_READER, handle_advice, &experiment_type, "readAdviceOf",
     "Say what the results suggest doing next", NULL, NULL, "Advice"},
    {"GET", EXPERIMENT "/importance", ACCESS_READER, handle_importance, &experiment_type, "readImportanceOf",
     "Estimate each parameter's share in the objective", NULL, NULL, "Importance"},
    {"GET", EXPERIMENT "/curves", ACCESS_READER, handle_curves, &experiment_type, "readCurvesOf",
     "Read thinned learning curves", "metric maxTrials maxPoints", NULL, "Curves"},

    {"POST", OURS IN "/preview", ACCESS_EDITOR, handle_preview, &experiment_type, "preview",
     "Check a manifest and render one trial", "fieldValidation", "-", "Preview"},
    {"GET", OURS "/session", ACCESS_READER, handle_session, NULL, "readSession", "Tell what the token may do",
     NULL, NULL, "Session", .quick = true},
    {"POST", OURS "/session", ACCESS_READER, handle_sign_in, NULL, "signIn", "Set the cookie that stands for the token",
     NULL, NULL, "Session", .quick = true},
    {"DELETE", OURS "/session", ACCESS_READER, handle_sign_out, NULL, "signOut", "Clear the cookie",
     NULL, NULL, "Session", .quick = true},
    {"GET", OURS "/capabilities", ACCESS_READER, handle_capabilities, NULL, "readCapabilities",
     "List the algorithms, stoppers, collectors and runners", NULL, NULL, "Capabilities", .quick = true},
    {"GET", OURS "/endpoint", ACCESS_READER, handle_endpoint, NULL, "readEndpoint", "Tell where HTTPS is served",
     NULL, NULL, "Endpoint", .quick = true},
    {"GET", OURS "/backup", ACCESS_OWNER, handle_backup, NULL, "backUp", "Download a consistent copy of the database",
     NULL, NULL, BYTES_TYPE},
    {"POST", OURS "/tokens", ACCESS_OWNER, handle_token_create, NULL, "createToken", "Make a named token",
     NULL, "Token", "Token"},
    {"GET", OURS "/tokens", ACCESS_OWNER, handle_token_list, NULL, "listTokens", "List the named tokens",
     NULL, NULL, "Tokens"},
    {"DELETE", OURS "/tokens/{name}", ACCESS_OWNER, handle_token_revoke, NULL, "revokeToken", "Revoke a named token",
     NULL, NULL, "Status"},
    {"GET", OURS "/openapi.json", ACCESS_READER, handle_openapi, NULL, "readOpenApi", "Read this document",
     NULL, NULL, "Object"},
    {"GET", OURS "/experiment.schema.json", ACCESS_READER, handle_manifest_schema, NULL, "readManifestSchema",
     "Read the JSON Schema of a manifest", NULL, NULL, "Object"},
    {"GET", "/healthz", ACCESS_PUBLIC, handle_health, NULL, "checkHealth", "Answer ok",
     NULL, NULL, "text/plain", .quick = true},
    {"GET", "/metrics", ACCESS_READER, handle_figures, NULL, "readFigures", "Read figures for Prometheus",
     NULL, NULL, "text/plain", .quick = true},

    // What kubectl and the SDKs expect of a cluster.
    READS(TRAINER, "/trainjobs", &train_job_type),
    {"GET", TRAINER "/clustertrainingruntimes", ACCESS_READER, handle_runtimes, &runtime_type, "listAll",
     "List the training runtimes", NULL, NULL, "-List"},
    {"GET", TRAINER "/clustertrainingruntimes/{name}", ACCESS_READER, handle_runtimes, &runtime_type, "read",
     "Read one", NULL, NULL, "-"},
    READS(CORE, "/pods", &pod_type),
    {"GET", CORE IN "/pods/{name}/log", ACCESS_READER, handle_log, &pod_type, "readLogOf",
     "Read or follow the trial's log", LOGGING, NULL, "text/plain"},
    {"GET", CORE "/namespaces", ACCESS_READER, handle_namespaces, &namespace_type, "listAll",
     "List the namespaces that hold something", NULL, NULL, "-List"},
    {"GET", CORE "/namespaces/{name}", ACCESS_READER, handle_namespace, &namespace_type, "read",
     "Read one; every namespace exists", NULL, NULL, "-"},
    {"POST", CORE "/namespaces", ACCESS_EDITOR, handle_namespace, &namespace_type, "create",
     "Do nothing; every namespace exists", WRITING, "-", "-"},
    {"PATCH", CORE "/namespaces/{name}", ACCESS_EDITOR, handle_namespace, &namespace_type, "patch",
     "Do nothing; a namespace keeps no labels", WRITING, "Patch", "-"},
    {"GET", CORE IN "/events", ACCESS_READER, handle_events, &event_type, "list", "List none", NULL, NULL, "-List"},
    {"GET", CORE "/events", ACCESS_READER, handle_events, &event_type, "listAll", "List none", NULL, NULL, "-List"},
    {"GET", "/version", ACCESS_READER, handle_version, NULL, "readVersion", "Discovery", NULL, NULL, "Object"},
    {"GET", "/api", ACCESS_READER, handle_core_versions, NULL, "listCoreVersions", "Discovery", NULL, NULL, "Object"},
    {"GET", CORE, ACCESS_READER, handle_resources, NULL, "listCoreResources", "Discovery", NULL, NULL, "Object"},
    {"GET", "/apis", ACCESS_READER, handle_groups, NULL, "listGroups", "Discovery", NULL, NULL, "Object"},
    {"GET", "/apis/" KATIB_GROUP, ACCESS_READER, handle_group, NULL, "readGroup", "Discovery", NULL, NULL, "Object"},
    {"GET", KATIB, ACCESS_READER, handle_resources, NULL, "listKatibResources", "Discovery", NULL, NULL, "Object"},
    {"GET", "/apis/" TRAINER_GROUP, ACCESS_READER, handle_group, NULL, "readTrainerGroup", "Discovery", NULL, NULL, "Object"},
    {"GET", TRAINER, ACCESS_READER, handle_resources, NULL, "listTrainerResources", "Discovery", NULL, NULL, "Object"},
    {"GET", "/openapi/v2", ACCESS_READER, handle_openapi_v2, NULL, "readOpenApiV2", "Discovery", NULL, NULL, BYTES_TYPE},
    {"GET", "/openapi/v3", ACCESS_READER, handle_openapi_index, NULL, "listOpenApi", "Discovery", NULL, NULL, "Object"},
    {"GET", "/openapi/v3" CORE, ACCESS_READER, handle_openapi, NULL, "readCoreOpenApi", "Discovery", NULL, NULL, "Object"},
    {"GET", "/openapi/v3" KATIB, ACCESS_READER, handle_openapi, NULL, "readKatibOpenApi", "Discovery", NULL, NULL, "Object"},

    // Katib's gRPC, which checks its own token, and the dashboard. Neither is in the OpenAPI document.
    {"CONNECT", "{name}", ACCESS_PUBLIC, handle_tunnel, .quick = true},
    {"GET", "/", ACCESS_PUBLIC, handle_asset, .quick = true},
    {"GET", "/{name}", ACCESS_PUBLIC, handle_asset, .quick = true},
    {"GET", "/assets/{path}", ACCESS_PUBLIC, handle_asset, .quick = true},
    {0},
};
// clang-format on

// With a request, also keeps what the path names. A last slash is ignored, as Kubernetes clients send one.
static bool fits(const char *pattern, const char *path, Request *request) {
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        bool rest = text_starts_with(pattern, "{path}");
        size_t length = rest ? strlen(path) : strcspn(path, "/");
        if (!length)
            return false;
        if (request)
            *(rest                                  ? &request->file
              : text_starts_with(pattern, "{name}") ? &request->name
                                                    : &request->namespace) = text_slice(path, length);
        path += length;
        pattern = strchr(pattern, '}') + 1;
    }
    return !*path || text_equal(path, "/");
}

void routes_match(Request *request) {
    const char *method = http_method(request->http), *path = http_path(request->http);
    if (text_equal(method, "HEAD"))
        method = "GET";
    for (const Route *route = routes; route->method && !request->route; route++)
        if (text_equal(route->method, method) && fits(route->path, path, NULL) && fits(route->path, path, request))
            request->route = route;
}

char *routes_methods(const char *path) {
    Buffer methods = {0};
    for (const Route *route = routes; route->method; route++)
        if (fits(route->path, path, NULL) && !strstr(buffer_text(&methods), route->method))
            buffer_format(&methods, "%s%s", methods.length ? ", " : "", route->method);
    return buffer_detach(&methods);
}
