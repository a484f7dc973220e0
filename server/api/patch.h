// Patches of JSON documents. Each function returns a new document and changes neither argument, though the result may
// share parts with them, so that a SourceMap still knows the patch's values.
#pragma once

#include "base/json.h"

// RFC 7386.
json_t *patch_merge(const json_t *target, const json_t *patch);
// Kubernetes' strategic merge, for types with no merge keys: lists are replaced. It knows the directives $patch and
// $retainKeys, and drops those that only order lists.
json_t *patch_strategic(const json_t *target, const json_t *patch);
// RFC 6902. The result, and every step to it, stays within `limits`.
json_t *patch_operations(const json_t *target, const json_t *operations, DocLimits limits, Error *error);
