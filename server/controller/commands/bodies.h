// The shapes of the commands' bodies. Pure functions, so the submitting thread does this work.
#pragma once

#include "server/controller/core/command.h"

// *body becomes the command's body without its nulls, for the caller to release; NULL if it has none or is a manifest.
// What depends on the experiment is checked later.
bool body_read(const Command *command, json_t **body, Error *error);
