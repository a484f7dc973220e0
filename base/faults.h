// All that is wrong with one input, so that its author can mend it in one go. All zeros is an empty list.
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum { FAULTS_KEPT = 200 }; // of each severity; further errors are only counted

typedef struct {
    char *field;
    char *message;
    int line; // 0 if unknown
    bool warning;
} Fault;

typedef struct {
    ARRAY(Fault) list;
    size_t errors, warnings;
} Faults;

// A fault that is already listed is not added again.
PRINTF_LIKE(3) void faults_error(Faults *faults, const char *field, const char *format, ...);
PRINTF_LIKE(3) void faults_warning(Faults *faults, const char *field, const char *format, ...);
// Adds the faults of a part of the input, with `prefix` put before their fields.
void faults_merge(Faults *faults, const char *prefix, const Faults *part);
// True if there are no errors; otherwise fills `error` from the first.
bool faults_pass(const Faults *faults, Error *error);
void faults_free(Faults *faults);

#define AUTO_FAULTS __attribute__((cleanup(faults_free)))
