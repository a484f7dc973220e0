// Experiments for the tests of this folder. `spec` is YAML in flow style, without its braces; its fields replace
// those of a small valid experiment (minimise `loss` over a double x), and null removes one.
#pragma once

#include "server/spec/admit.h"
#include "server/spec/spec.h"

// The defaults, loaded once.
const Config *default_config(void);
// The one document of a YAML text.
json_t *parse_manifest(const char *text, SourceMap **source);
// As a service that has no ConfigMaps would.
json_t *admit_document(const json_t *document, Faults *faults);
json_t *admit_spec(const char *spec, Faults *faults);
// These fail the test on an error.
json_t *admitted(const char *spec);
ExperimentSpec *loaded(const char *spec);

// `expected` is for unit_json.
void assert_json(const json_t *value, const char *expected);
// The faults hold exactly one error.
void assert_only_error(const Faults *faults, const char *field, const char *cause);

#define NAS_SPEC(algorithm)                                                                                            \
    "parameters: null, algorithm: " algorithm ", nasConfig: {graphConfig: {numLayers: 2, inputSizes: [8, 8], "         \
    "outputSizes: [10]}, operations: [{operationType: conv, parameters: ["                                             \
    "{name: size, parameterType: categorical, feasibleSpace: {list: [3, 5]}},"                                         \
    "{name: stride, parameterType: int, feasibleSpace: {min: 1, max: 4, step: 2}}]},"                                  \
    "{operationType: skip_connection}, {operationType: drop, parameters: ["                                            \
    "{name: rate, parameterType: double, feasibleSpace: {min: 0, max: 0.1, step: 0.1}}]}]}"
#define ENAS_SPEC NAS_SPEC("{algorithmName: enas}")
