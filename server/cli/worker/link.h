// One connection from a worker to the service, on which no request hangs. One thread at a time uses a link.
#pragma once

#include "server/cli/request.h"

// What all of a worker's links share.
typedef struct {
    const Client *client;
    _Atomic bool closing; // requests give up within a second
    _Atomic bool down;    // the last request got no answer; so that an outage is logged once
} Uplink;

typedef struct {
    Uplink *uplink;
    void *connection; // libcurl's handle
    Micros timeout;
    int timeouts; // in a row; each doubles the next request's, so that a slow link or machine still gets through
} Link;

Link link_open(Uplink *uplink, Micros timeout);
void link_close(Link *link);

// Each returns the reply, for the caller to release. `key` is an Idempotency-Key, or NULL.
json_t *link_get(Link *link, const char *path, Error *error);
json_t *link_post(Link *link, const char *path, const json_t *body, const char *key, Error *error);
json_t *link_upload(Link *link, const char *method, const char *path, const Buffer *bytes, Error *error);
// Takes as long as it takes, unless nothing comes for the link's timeout.
bool link_download(Link *link, const char *path, ReplySink *sink, void *context, Error *error);

// Whether the request may succeed if it is sent again: the service is away, or its disk is full.
bool link_may_recover(const Error *error);
