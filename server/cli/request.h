// Requests to the REST API, and watches. A refusal becomes an Error; a service that cannot be reached, or that goes
// away, is ERROR_UNAVAILABLE.
#pragma once

#include "base/clock.h"
#include "base/faults.h"
#include "base/json.h"
#include "server/cli/client.h"

// Takes the next part of a successful reply. False ends the request, and leaves errno as the cause.
typedef bool ReplySink(void *context, const char *bytes, size_t length);

typedef struct {
    const char *method;       // NULL for GET
    const char *path;         // with the query
    const char *body;         // may be NULL
    const char *content_type; // NULL for JSON, which in a PATCH is a merge patch
    const char *idempotency_key;
    Faults *faults; // if not NULL, receives the warnings and the causes of a refusal
    ReplySink *sink;
    void *context;
} Request;

// A sink that writes to the FILE that is its context.
bool request_write(void *file, const char *bytes, size_t length);

// For a request with a sink.
bool request_stream(Client *client, const Request *request, Error *error);
// Copies the reply to stdout as it comes: every byte, but to a terminal no escape codes.
bool request_show(Client *client, const char *path, Error *error);
// The reply, for the caller to release.
json_t *request_json(Client *client, const Request *request, Error *error);
// For a part of a path or of a query; the caller frees it.
char *request_escape(const char *text);

// Borrows the object.
typedef void WatchHandler(void *context, json_t *object, bool deleted);

typedef struct Watches Watches;

// The client must outlive them.
Watches *watches_new(Client *client);
void watches_free(Watches **slot);
#define AUTO_WATCHES __attribute__((cleanup(watches_free)))
// `path` is that of a list, and has a query. The events are those after `version`; 0 starts with what there is.
void watches_add(Watches *watches, const char *path, int64_t version, WatchHandler *handle, void *context);
// Waits until there are events, `descriptor` (unless negative) is readable or the timeout has passed, and handles the
// events. Fails once any of the watches has ended: as expired if the caller should list again.
bool watches_wait(Watches *watches, int descriptor, Micros timeout, Error *error);
