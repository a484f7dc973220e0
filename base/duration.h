// Durations as people type them.
#pragma once

#include "base/clock.h"

// Reads all of `text`, such as 90, 90s, 1h30m or 30d. More than 300 years is taken as that much.
bool duration_parse(const char *text, Micros *duration);
