// One request on its way through the API, and what handlers share. One thread at a time has a request. Whatever
// replies or submits gives it away: it may be gone by the time that the call returns.
#pragma once

#include "base/workers.h"
#include "server/api/resources.h"
#include "server/controller/controller.h"
#include "server/http/grpc.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"
#define BYTES_TYPE "application/octet-stream"

// Set before the first request, and not changed afterwards.
typedef struct {
    const Config *config;
    Tokens *tokens;
    const char *tls_url, *certificate; // for kubectl, or NULL; the certificate is PEM text, and only a self-signed one
    Controller *controller;            // NULL in a read-only service
    bool inside_run;                   // see ControllerOptions.only_submitted
    Views *views;
    HttpServer *http;
    GrpcServer *grpc;
    Workers *readers, *writers; // apart, so that slow reads do not hold up an edit
} Api;

typedef struct Route Route;

typedef struct {
    const Api *api;
    HttpExchange *http;
    const char *accept; // the header, looked up here since that is slow on the controller's thread
    const Route *route;
    const Caller *caller;
    int64_t token_attempt;         // the one attempt for which a trial's token is good, or 0
    char *namespace, *name, *file; // from the path; NULL where the route has none
    Error *refusal;                // why the request will not reach its handler, or NULL
    json_t *body;                  // once parsed; NULL if there is none
    SourceMap *source;
    bool body_is_yaml;
    Faults faults;            // each becomes a cause of an error reply, or a Warning header
    json_t *submitted;        // an admitted manifest, kept while the controller has it
    json_t *config_maps;      // admitted ones that came with a manifest to preview, or NULL
    char *foreign_namespace;  // of a ConfigMap that the manifest refers to and the caller may not read, or NULL
    char *changed_fields;     // by an edit, for the log; may be NULL
    bool ignores_config_maps; // admission is not to read a template from one
    int64_t generation;       // of the object that an edit read
    Command command;
} Request;

// Replies, or submits a command that will, and returns true; or returns false with the error to reply with.
typedef bool Handler(Request *request, Error *error);

// Has the route's handler run on a worker thread.
void request_queue(Request *request);

// These leave *value as it is if the parameter is absent.
bool query_flag(const Request *request, const char *name, bool *value, Error *error);
bool query_count(const Request *request, const char *name, int64_t most, int64_t *value, Error *error);
// *value is the position among the NULL-terminated choices.
bool query_choice(const Request *request, const char *name, const char *const *choices, int *value, Error *error);
// NULL if absent or empty.
const char *query_text(const Request *request, const char *name);

// For a write that cannot be tried out.
bool request_refuse_dry_run(const Request *request, Error *error);

bool request_accepts(const Request *request, const char *part);
// Whether Content-Type is this media type.
bool request_sends(const Request *request, const char *type);
// Each sets request->body. A manifest must be there, and keeps its lines and spellings in request->source.
bool request_parse_body(Request *request, Error *error);
bool request_parse_manifest(Request *request, Error *error);
// A new list of all the body's manifests, which leaves request->body alone.
json_t *request_parse_documents(Request *request, Error *error);

// Each is true, for `return reply_...`. A document is borrowed, and sent as YAML if the client asks for that.
bool reply_document(Request *request, int status, const json_t *document);
bool reply_bytes(Request *request, const char *type, Buffer *body);
// The stream ends when the caller's token does.
bool reply_stream(Request *request, const char *type, Buffer *start, HttpStream stream);
// Takes the result of a view, and is false if that is NULL.
bool reply_result(Request *request, json_t *result);
// Has a browser save the reply under this name.
void reply_as_download(Request *request, const char *name);

// The request's errors or warnings, as in a Status: [{reason, field, message, line}].
json_t *request_causes(const Request *request, bool warnings);
// A Kubernetes Status.
json_t *status_document(const Error *error);
void reply_error(Request *request, const Error *error);
// For the refusals that no ErrorCode stands for. True.
bool reply_refusal(Request *request, int status, const char *reason, const char *message);

// Gives request->command, completed from the path, to the controller.
bool request_submit(Request *request, CommandKind kind, const json_t *body,
                    void (*done)(Command *command, json_t *reply, const Error *error));
// A `done` that replies with the outcome.
void request_finish(Command *command, json_t *reply, const Error *error);
