// Keeps logs small by freeing the disk blocks of their oldest part. Sizes and offsets stay as they are.
#pragma once

#include <stdint.h>

// The logs in `folder` keep their newest `limit` bytes between them, and the one named `guarded`, which may be NULL,
// all from `guarded_from` on. Best effort: some file systems cannot do it.
void trim_logs(const char *folder, int64_t limit, const char *guarded, int64_t guarded_from);
