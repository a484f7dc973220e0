// The shapes of the manifests that users submit. base/schema.h reads and describes them.
#pragma once

#include "base/schema.h"

extern const Field experiment_schema, config_map_schema, secret_schema;

// In the order of ParameterType, Distribution, Strategy and ResumePolicy; NULL-terminated.
extern const char *const parameter_type_names[], *const distribution_names[], *const strategy_names[],
                                                                                  *const resume_policy_names[];

// The JSON Schema of an Experiment as people write it, for editors. The caller owns it.
json_t *experiment_json_schema(void);
