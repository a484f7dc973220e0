// Alibaba Cloud's ALIYUN::PAIDLC::Job. A rendered job is always the bare resource, {Type, Properties}.
#pragma once

#include "trialgen/kinds/kubeflow.h"

#define PAI_DLC_TYPE "ALIYUN::PAIDLC::Job"

// The node types of a JobType, in the order that replicas take.
const char *const *pai_dlc_node_types(const char *job_type);
// False if it adds an error.
bool pai_dlc_check(const Lowering *lowering, const json_t *job, const json_t *config);
// Envs as a new {name: text}, which may be empty; NULL if it is neither an object nor one as JSON text.
json_t *pai_dlc_variables(const json_t *job);
// What a JobSpec's ResourceConfig asks for.
PlanResources pai_dlc_resources(const json_t *spec);
// The configuration's entry for a CodeSource or an entry of DataSources, or NULL.
const json_t *pai_dlc_code_source(const json_t *source, const json_t *config);
const json_t *pai_dlc_data_source(const json_t *source, const json_t *config);
// The JobSpec of that Type, if it has nodes; otherwise NULL.
const json_t *pai_dlc_nodes(const json_t *job, const char *type);
// ThirdpartyLibDir and ThirdpartyLibs as a new list of arguments for `pip install`.
json_t *pai_dlc_pip_arguments(const json_t *job);
// Such as pytorch: what the matching Kubeflow kind calls its container.
const char *pai_dlc_container(const json_t *job);

json_t *pai_dlc_to_kubernetes(const json_t *job, const json_t *config, Faults *faults);

// Resource Orchestration Service templates.
bool ros_is_template(const json_t *job);
// The job's resource, with Refs and functions evaluated. NULL if it adds an error.
json_t *ros_resolve(const json_t *job, const json_t *values, Faults *faults);
char *ros_written_field(const json_t *written, const char *field);
json_t *ros_template(const json_t *resource);
