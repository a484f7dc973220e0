// What an editor may write. A trial that the service starts has the service's own rights: on this host or on Slurm it
// can read the owner's token, and in a cluster it has the service's credentials. So whatever decides what such a trial
// runs is closed to an editor, unless the configuration's `editorRunners` names that runner.
#pragma once

#include "server/api/request.h"

bool rights_check_config(const Config *config, Error *error);
// The names of the runners to which the caller may submit.
json_t *rights_runners(const Caller *caller, const Config *config);

// For an admitted Experiment, whose hooks must also have listed hosts. `before` is the stored one, or NULL for a new
// one.
bool rights_check_experiment(const Request *request, const json_t *before, const json_t *after, Error *error);
// For a write to the ConfigMap or Secret that the request names. Reads every experiment, so not for the server's
// thread.
bool rights_check_document(const Request *request, Error *error);
