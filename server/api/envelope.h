// Kubernetes' protobuf bodies, which `kubectl create namespace`, `configmap` and `secret` send with no fallback.
#pragma once

#include "base/json.h"
#include "base/protobuf.h"

// The Namespace, ConfigMap or Secret, as JSON would have given it.
json_t *envelope_read(Bytes body, DocLimits limits, Error *error);
