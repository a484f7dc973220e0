#include "base/yaml.h"
#include "server/cli/sweep/sweep.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SourceMap *source = NULL;
    json_auto_t *documents = doc_parse_all((const char *)data, size, DOC_DEFAULT_LIMITS, &source, &(Error){0});
    if (json_array_size(documents)) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *experiment = sweep_convert(json_array_get(documents, 0), "fuzz", source, &faults);
        require(!experiment == (faults.errors > 0), "a sweep is converted, or refused with a reason");
        require(!experiment || json_array_size(doc_get(experiment, "spec.parameters")), "a result has parameters");
    }
    source_free(source);
    return 0;
}
