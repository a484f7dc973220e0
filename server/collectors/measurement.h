// One reported value of a metric.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/clock.h"
#include "server/collectors/units.h"

typedef struct {
    size_t metric; // position in CollectionRequest.names
    double value;  // NaN for text
    char *text;    // a value that is not a number, such as a DARTS genotype, as valid UTF-8; otherwise NULL
    // It is of the same report as the one before it: one line, row or scrape. A report has each metric once, and is
    // never split between batches.
    bool same_report;
    bool has_step;
    int64_t step;
    Micros time; // the source's, else the time of arrival
    // How it was printed.
    Unit unit;
    bool overdraws; // a progress bar drew it over a value that it had shown only for a moment
} Measurement;

// Makes one report of the measurements. The metric that gives the others their step goes first; 0 is none.
void measurements_join(Measurement *report, size_t count, size_t step_metric);
