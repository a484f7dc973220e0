// The one table of routes. Dispatch, discovery and the OpenAPI document all come from it.
#pragma once

#include "server/api/request.h"

// The least role that a route takes. A {namespace} in its path must also be one of the token's; a route without one
// has to leave out what caller_reaches denies.
typedef enum {
    ACCESS_OWNER,
    ACCESS_EDITOR,
    ACCESS_WORKER,
    ACCESS_TRIAL, // a worker, or the trial that the path names
    ACCESS_READER,
    ACCESS_PUBLIC,
} Access;

struct Route {
    const char *method;
    const char *path; // {namespace} and {name} are one segment; {path} is all the rest
    Access access;
    Handler *handler;
    const ResourceType *type; // may be NULL
    const char *verb;         // names the operation, with the type's kind
    const char *summary;
    // For the OpenAPI document: parameters separated by spaces, and each body's schema or media type. A schema whose
    // name starts with a dash is the type's kind followed by the rest.
    const char *parameters, *sends, *returns;
    CommandKind command; // for handle_action
    bool quick;          // the handler does not block, so small requests need no worker
};

// Ends with a NULL method.
extern const Route routes[];

// Fills in the request's route and what its path names. Leaves the route NULL if there is none.
void routes_match(Request *request);
// The methods that have a route at this path, separated by commas, for the caller to free.
char *routes_methods(const char *path);

// What serves the routes.
HttpHandler api_handler(const Api *api);
// What serves Katib's gRPC calls.
GrpcHandler db_manager_handler(const Api *api);
// For a caller that is not a trial. Fails unless its token is valid and its role is enough.
bool access_check_role(const Caller *caller, Access access, Error *error);
// Sets the request's caller, and fails unless its route and its namespace are open to them.
bool access_check(Request *request, Error *error);
bool access_check_valid(const Caller *caller, Error *error);
bool access_check_namespace(const Caller *caller, const char *namespace, Error *error);
Role access_least_role(Access access);

// access.c
Handler handle_session, handle_sign_in, handle_sign_out, handle_endpoint;
// tokens.c
Handler handle_token_create, handle_token_list, handle_token_revoke;
// listing.c
Handler handle_get, handle_list;
// writes.c
Handler handle_create, handle_replace, handle_patch, handle_delete, handle_action;
// preview.c
Handler handle_preview, handle_manifest;
// results.c
Handler handle_metrics, handle_curves, handle_importance, handle_advice, handle_export;
// uploads.c
Handler handle_log_upload, handle_file_upload, handle_command;
// queue.c
Handler handle_queue, handle_dequeue;
// logs.c
Handler handle_log, handle_log_list;
// files.c
Handler handle_files, handle_backup;
// trial_folder.c
Handler handle_trial_folder;
// cluster.c
Handler handle_version, handle_core_versions, handle_groups, handle_group, handle_resources, handle_namespaces,
    handle_namespace, handle_events;
// A list or a Table of the route's type. `objects` maps names to objects.
bool reply_list(Request *request, json_t *objects);
// db_manager.c
Handler handle_tunnel;
// trainer.c
Handler handle_runtimes, handle_trainer_version;
// openapi.c
Handler handle_openapi, handle_openapi_index, handle_openapi_v2, handle_manifest_schema;
// operations.c
Handler handle_capabilities, handle_health, handle_figures, handle_asset;
