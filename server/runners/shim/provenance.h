// Notes in the attempt's folder where it runs, and on which commit. See PROVENANCE_FILE.
#pragma once

#include "server/runners/shim/job.h"

// Best effort. The first shim to write it wins.
void provenance_write(const Job *job);
