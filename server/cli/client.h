// Finding the service, or standing in for it. Every command talks REST, whether the service is another process or ours.
#pragma once

#include "server/api/service.h"
#include "server/cli/subcommand.h"

// What to do if no service is running on the data folder.
typedef enum {
    OTHERWISE_FAIL,
    OTHERWISE_READ, // read the folder
    OTHERWISE_EDIT, // become its service, if it is a data folder already
    OTHERWISE_HOST, // become its service
} Otherwise;

typedef struct {
    Config *config;
    Otherwise otherwise;
    bool remote;       // named by TRIMPOT_URL
    bool same_folder;  // that is the data folder's service, so `run` can take over from it
    Endpoint endpoint; // of a remote service, only `url`, `local_url` and `token`
    Service *service;  // the one in this process, or NULL
    void *connection;  // libcurl's handle
} Client;

// Loads the configuration, printing its faults, and connects to nothing yet. Free the client even if this fails.
bool client_init(Client *client, const Arguments *arguments, Otherwise otherwise);
// Finds the service, also anew after it went away. With none and OTHERWISE_FAIL, fails as not found.
bool client_connect(Client *client, Error *error);
// Both of the above; prints what went wrong.
ExitStatus client_open(Client *client, const Arguments *arguments, Otherwise otherwise);
void client_free(Client *client);

#define AUTO_CLIENT __attribute__((cleanup(client_free)))

// True if it talks to a loopback address.
bool client_is_on_this_host(const Client *client);
// True if it reads a folder that has no service, so that nothing will change.
bool client_is_offline(const Client *client);
