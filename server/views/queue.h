// Points that wait to become trials.
#pragma once

#include "server/views/objects.h"

// Why a finished experiment will start no trial whatever limit is raised, to follow "because"; NULL if it may.
const char *queue_refusal(const Subject *subject);
// When the point with `ahead` others before it runs, to follow "runs". The caller frees it.
char *queue_outlook(const Subject *subject, int64_t ahead);
