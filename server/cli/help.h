// Help, as derived from the table of commands.
#pragma once

#include <stdio.h>

#include "server/cli/subcommand.h"

void print_overview(FILE *stream);
void print_help(const Subcommand *command);
