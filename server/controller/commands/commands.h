// Finds what a command names, and gives both to its handler.
#pragma once

#include "server/controller/core/calls.h"

void command_apply(Call *call);
