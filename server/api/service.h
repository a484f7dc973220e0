// A whole service: the data folder and its lock, tokens, controller, views and the REST API.
// The caller ignores SIGPIPE, and blocks the signals that it handles before it starts one.
#pragma once

#include "server/api/endpoint.h"
#include "server/data/data.h"

typedef struct {
    const Config *config; // must outlive the service
    // HOST:PORT, where port 0 is any free one. NULL is the loopback port that this folder's service had last, or else
    // a free one.
    const char *listen;
    // Except inside `run` and when read-only, the configuration's settings fill in for these three lines.
    bool tls;                      // HTTPS at `listen`
    const char *certificate, *key; // PEM files, which imply `tls`; both NULL for a certificate made on first use
    bool insecure;                 // allows plain HTTP beyond loopback
    const char *open_grpc;         // HOST:PORT at which Katib's gRPC needs no token, or NULL
    bool only_submitted;           // for `run`: see ControllerOptions
    // Reads a folder that has no service: no lock, no controller, a free loopback port and a token of its own.
    // Writes are refused, and followed logs end at once. Fails as not found if the folder has no database.
    bool read_only;
} ServiceOptions;

typedef struct Service Service;

// Fails as ERROR_CONFLICT if, and only if, another service holds the folder; as ERROR_INVALID for a bad address or
// certificate, or an unsafe address.
Service *service_start(const ServiceOptions *options, Error *error);
// Answers what is waiting, ends watches, releases the lock and frees the service. Trials keep running.
void service_stop(Service *service);

// As data_restore, under the folder's lock. Fails as ERROR_CONFLICT if a service holds that.
bool service_restore(const Config *config, const char *backup, bool replace, Restored *restored, Error *error);

// Both are borrowed. The link opens the dashboard, signed in as the owner.
const Endpoint *service_endpoint(const Service *service);
const char *service_sign_in_link(const Service *service);
