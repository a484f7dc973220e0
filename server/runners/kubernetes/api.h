// Requests to the Kubernetes API server, over shared HTTP/2 connections. For a loop's callbacks.
//
// A few requests are in flight at a time and the rest wait their turn. Credentials are renewed as they expire, and
// after a 429 all requests pause for as long as the server asks; callers see neither.
#pragma once

#include "base/json.h"
#include "base/loop.h"

typedef struct Api Api;
typedef struct Call Call;

// Borrowed for the length of the callback.
typedef struct {
    int status; // 0 if the server was not reached, or the reply broke off
    json_t *body;
    const char *message; // why it failed, for the user; NULL for a success
} Reply;

typedef struct {
    const char *method; // a constant; NULL for GET
    const char *path;   // with the query
    const json_t *body;
    // If not NULL, takes a successful reply piece by piece, starting with an empty piece. False breaks the reply off.
    // It must not call api_cancel.
    bool (*receive)(void *argument, const char *bytes, size_t length);
    void (*done)(void *argument, const Reply *reply);
    void *argument;
    bool endless; // a watch or a followed log: it has no time limit, and holds up no other request
    bool urgent;  // goes before those that wait
} CallRequest;

// `settings` must outlive the Api. It keeps to the cluster of that identity (credentials.h), which is copied, or with
// NULL to the first that it finds.
Api *api_new(Loop *loop, const json_t *settings, const json_t *identity);
// Borrowed; NULL until there is one.
const json_t *api_identity(const Api *api);
// Every call must have ended or been cancelled. Waits for an exec plugin that is running.
void api_close(Api *api);
// After the loop has stopped.
void api_free(Api *api);

// *slot holds the call until just before `done`, which never runs in this turn of the loop.
void api_call(Api *api, Call **slot, const CallRequest *request);
// Does nothing if *slot is NULL.
void api_cancel(Call **slot);

// Doubles *delay up to a ceiling, and returns it with some jitter.
Micros api_backoff(Micros *delay);
