// Threads for slow work. They start as needed, up to a ceiling, so one slow task does not hold up the next.
// Any thread may call workers_run.
#pragma once

#include <stddef.h>

#include "base/loop.h"

typedef struct Workers Workers;

// `name` must outlive the workers.
Workers *workers_new(const char *name, size_t most_threads);
void workers_run(Workers *workers, Task *task, void *argument);
// Waits for every task, also those still queued.
void workers_free(Workers *workers);
