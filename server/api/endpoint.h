// How clients find the service of a data folder, and the lock that makes it the only one.
#pragma once

#include "base/error.h"

// No address ends in a slash.
typedef struct {
    char *url;          // where it was asked to listen
    char *local_url;    // plain HTTP on loopback, for clients and trials on this host; often the same as `url`
    char *tls_url;      // HTTPS, for kubectl: `url`, or else a second loopback port. NULL inside `run`
    char *certificate;  // the path of the PEM file that `tls_url` presents; NULL likewise
    char *token;        // has the owner's rights, also where TRIMPOT_TOKEN overrides DATA/token
    char *last_tls_url; // outlasts a `run`, so that the next `serve` has the port that kubeconfigs know
} Endpoint;

// Fails as ERROR_NOT_FOUND if no service holds the folder, and as ERROR_UNAVAILABLE while one is starting or stopping.
// Not for a process that hosts the folder's service: closing the lock file would withdraw its endpoint.
bool endpoint_find(Endpoint *endpoint, const char *data_folder, Error *error);
void endpoint_free(Endpoint *endpoint);

// For the service itself. Takes the lock and returns the descriptor that holds it, or -1 with ERROR_CONFLICT if
// another service keeps it; it waits for one that is stopping. `last` receives the endpoint of the folder's previous
// service, or stays empty.
int endpoint_lock(const char *data_folder, Endpoint *last, Error *error);
// endpoint_find succeeds from the first of these until the second.
bool endpoint_publish(int lock, const Endpoint *endpoint, const char *data_folder, Error *error);
void endpoint_withdraw(int lock);
