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
    Micros expires; // by clock_now: when to load them again
} Credentials;

// `settings` is the configuration's `kubernetes` section. May run an exec plugin, and so block for long.
bool credentials_load(Credentials *credentials, const json_t *settings, Error *error);
void credentials_free(Credentials *credentials);
