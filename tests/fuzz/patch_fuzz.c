// The input is a JSON array: a document, then patches, each of which is tried as every kind.
#include "server/api/patch.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const DocLimits limits = {1 << 16, 16, 2000};
    json_auto_t *input = doc_parse_json((const char *)data, size, limits, &(Error){0}), *before = json_deep_copy(input);
    const json_t *target = json_array_get(input, 0);
    for (size_t i = 1; i < json_array_size(input); i++) {
        json_decref(patch_merge(target, json_array_get(input, i)));
        json_decref(patch_strategic(target, json_array_get(input, i)));
        json_decref(patch_operations(target, json_array_get(input, i), limits, &(Error){0}));
    }
    require(!input || json_equal(input, before), "patching changes neither argument");
    return 0;
}
