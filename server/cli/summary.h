// Trials and results in words. Returned text is the caller's, and not yet safe for a terminal.
#pragma once

#include "server/cli/objects.h"

// A long number cut to six significant digits; anything else as it is. NULL gives "-".
char *summary_value(const char *value);
// NAME=VALUE for each of a list of parameter assignments, with the values as above unless `exact`.
char *summary_assignments(const json_t *assignments, bool exact);
// An Experiment's or Trial's status.cost, rounded.
char *summary_cost(const json_t *object);
// Such as "90 of 3600 seconds × GPUs"; NULL for an experiment without spec.cost.
char *summary_spent(const json_t *experiment, double at_least);
// How long it ran or has been running; "-" if it has not started.
TimeText summary_duration(const json_t *object);

// Prints the best trial, with exact values, on stdout; nothing if there is none.
void summary_print_best(const json_t *experiment);
// Those of status.warnings from that position on, to standard error.
void summary_print_warnings(const json_t *experiment, size_t from);
// The exit status that a finished experiment or trial stands for; says on stderr why, if it is a failure.
ExitStatus summary_judge(const json_t *object);
// With `confirm`, a line with the estimate of the optimum.
void summary_print_estimate(const json_t *experiment);
