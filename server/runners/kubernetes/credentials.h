// Where the cluster is and who we are to it: from a kubeconfig, or else from the service account of our own pod.
#pragma once

#include "base/clock.h"
#include "base/json.h"

// Each is NULL unless given.
typedef struct {
    char *server, *tls_name, *proxy;
    char *authority, *certificate, *key; // PEM
    char *token;
    bool insecure;
    json_t *identity;
    Micros expires; // by clock_now: when to load them again
} Credentials;

// `settings` is the configuration's `kubernetes` section.
//
// A cluster's identity is {context, server, authority}, where the last is a hash of its certificate authority. For the
// service account it is {}.

// The identity of the cluster that the settings lead to now, or NULL if that cannot be read.
json_t *credentials_identify(const json_t *settings);
// For the cluster of that identity, or with NULL the present one. May run an exec plugin, and so block for long.
bool credentials_load(Credentials *credentials, const json_t *settings, const json_t *identity, Error *error);
void credentials_free(Credentials *credentials);
