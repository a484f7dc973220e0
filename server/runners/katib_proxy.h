// The variables that lead a trial's calls of Katib's gRPC DBManager to the service, with the trial's token, and leave
// its other gRPC traffic alone as far as variables can; trialgen/scripts/katib_site.py does the rest. Pure.
#pragma once

#include "server/config/config.h"

#define KATIB_DB_MANAGER "katib-db-manager"
#define KATIB_DB_PORT ":6789"
#define KATIB_PROXY_VARIABLE "grpc_proxy" // holds the token
#define KATIB_NO_PROXY_VARIABLE "no_grpc_proxy"

// Adds them to `environment`, going by its TRIMPOT_URL and TRIMPOT_TOKEN. Adds nothing if there is no address for them,
// since gRPC clients know only proxies without TLS.
void katib_proxy_add(json_t *environment, const Config *config);
