// The images of a job that runs in containers. Trials that need the same image wait for the one that pulls it.
#pragma once

#include "server/runners/shim/engine.h"

typedef struct {
    const char *id; // what the engine is told to run, so that all replicas get the same image
    bool runs_as_root;
    Words entry_point, arguments;
} Image;

// Pulls those that are missing, which may take hours, and notes in the attempt's record what it waits for.
// ERROR_INVALID if the image that failed is named after a parameter's value.
bool images_fetch(const Job *job, int record, Error *error);
// After images_fetch, in any shim of the attempt.
bool images_describe(const Engine *engine, const Job *job, const Process *process, Image *image, Error *error);
