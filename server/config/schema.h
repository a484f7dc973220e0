// Every key of the configuration file, with its default.
#pragma once

#include "base/schema.h"

extern const Field config_fields[];
// In the order of LogLevel, NULL-terminated.
extern const char *const config_log_levels[];
