// A trial's files between the worker and the service. These keep the attempt's lease, and wait for a service that is
// away, until the attempt is lost or the worker closes. For the attempt's thread.
#pragma once

#include "server/cli/worker/reporter.h"

// Copies the files that the service has of that trial into `folder`, which is made only if there are any. Gives up, and
// succeeds, once the attempt is to stop.
bool files_download(Reporter *reporter, const char *trial, const char *folder, Error *error);
// Uploads the trial's folder, small files first. Returns NULL if the service has all of it, and otherwise what it lacks
// and why, for the caller to free.
char *files_upload(Reporter *reporter);
