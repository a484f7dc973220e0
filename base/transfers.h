// HTTP requests that never block: libcurl's multi interface, driven by a Loop. Connections are shared and reused.
// Call all of these from the loop's callbacks.
#pragma once

#include <curl/curl.h>

#include "base/loop.h"

typedef struct Transfers Transfers;
// The request has left the set and is the callee's to clean up.
typedef void TransferDone(void *argument, CURL *request, CURLcode result);

// Requests wait their turn once a host has `most_connections`; 0 is no limit.
Transfers *transfers_new(Loop *loop, long most_connections);
// Every request must have ended or been cancelled.
void transfers_free(Transfers *transfers);

// `done` runs in a later turn of the loop. CURLOPT_PRIVATE is taken.
void transfers_start(Transfers *transfers, CURL *request, TransferDone *done, void *argument);
// Cleans the request up; `done` does not run. Not from one of libcurl's own callbacks.
void transfers_cancel(Transfers *transfers, CURL *request);

// A CURLOPT_WRITEFUNCTION for a Buffer, which fails the request at the buffer's limit.
size_t transfers_write_buffer(char *bytes, size_t size, size_t count, void *buffer);
