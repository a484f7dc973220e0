// Admission on behalf of a request. Each of these may read the database, so none is for the server's thread.
#pragma once

#include "server/api/request.h"

// Sees the ConfigMaps that the caller may read, and first those in request->config_maps.
Admission request_admission(Request *request);
// Sets request->submitted and request->faults.
bool request_admit(Request *request, const json_t *document, bool is_edit, Error *error);
// Adds a warning for each experiment whose template request->submitted, an edit of the ConfigMap `current`, breaks.
// `current` is NULL for a new ConfigMap.
void request_check_template_users(Request *request, const json_t *current);
