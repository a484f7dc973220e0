// A search with its space and a log of what was done to it, so that a test can restart it.
#pragma once

#include "algorithms/sampler.h"
#include "tests/unit/unit.h"

enum { STUDY_RESULTS = 8 };

typedef struct {
    TrialNumber trial;
    bool finishes, reports; // neither for its start
    Outcome outcome;
    double results[STUDY_RESULTS]; // losses, then violations
    int64_t step;
    double cost;
} StudyEvent;

typedef struct {
    ARRAY(Parameter) parameters;
    ARRAY(Setting) settings;
    Space space;
    const char *where; // a condition for the space to get at the start, or NULL
    SearchProblem problem;
    Search *search;
    ARRAY(Proposal) trials; // an imported or prior one has only its point
    ARRAY(bool) priors;
    ARRAY(StudyEvent) events;
    size_t fallbacks;
} Study;

// Fills `results`, or returns false for a crash.
typedef bool StudyFunction(const double *point, double *results);

// One objective and no parameters. Add to it, then start it.
Study *study_new(const char *algorithm, uint64_t seed);
void study_free(Study *study);
void study_set(Study *study, const char *name, const char *value);
// The result lasts until the next parameter is added.
Parameter *study_range(Study *study, ParameterType type, double min, double max, double step);
void study_doubles(Study *study, size_t count);
// Categorical if `values` is NULL.
Parameter *study_list(Study *study, size_t count, const double *values);
void study_condition(Parameter *parameter, size_t parent, double value);

// Gives the sampler its required settings. With `faults` NULL, the problem must be free of errors.
bool study_start(Study *study, Faults *faults);
// Replaces the search with one restored from the log.
void study_restart(Study *study);

// NO_TRIAL if the search must wait, or is exhausted. Asserts that the point is valid.
TrialNumber study_ask(Study *study, ProposalStatus *status);
TrialNumber study_add(Study *study, const double *point);
void study_report(Study *study, TrialNumber trial, int64_t step, const double *results, double cost);
// The trial's cost is that of its last report.
void study_tell(Study *study, TrialNumber trial, Outcome outcome, const double *results);
void study_import(Study *study, const double *point, bool prior, StudyFunction *function);
// Runs up to `count` more trials, `parallel` at a time, and returns how many.
size_t study_run(Study *study, StudyFunction *function, size_t count, size_t parallel);

const double *study_point(const Study *study, TrialNumber trial);
// The least first loss of a finished, feasible trial that is not a prior.
double study_best(const Study *study);
void assert_distinct_points(const Study *study);
