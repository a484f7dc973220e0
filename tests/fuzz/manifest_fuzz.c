#include "server/spec/admit.h"
#include "tests/fuzz/fuzz.h"

static void check_admitted(const json_t *manifest, json_t *(*admit)(const json_t *, const Admission *, Faults *),
                           Admission admission) {
    AUTO_BUFFER Buffer yaml = {0};
    doc_write_yaml(&yaml, manifest);
    SourceMap *source = NULL;
    json_auto_t *copies = doc_parse_all(yaml.data, yaml.length, DOC_DEFAULT_LIMITS, &source, &(Error){0});
    require(json_array_size(copies) == 1, "what is written as YAML can be read");
    admission.source = source;
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *again = admit(json_array_get(copies, 0), &admission, &faults);
    source_free(source);
    AUTO_FREE char *first = doc_to_json(manifest), *second = doc_to_json(again);
    require(text_equal(first, second), "admitting an admitted manifest changes nothing");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SourceMap *source = NULL;
    json_auto_t *documents =
        doc_parse_all((const char *)data, size, (DocLimits){1 << 20, 32, 20000}, &source, &(Error){0});
    Admission admission = {.config = fuzz_config(), .namespace = "default", .source = source, .offline = true};
    for (size_t i = 0; i < json_array_size(documents); i++) {
        const json_t *document = json_array_get(documents, i);
        const char *kind = doc_text(document, "kind");
        __auto_type admit = text_equal(kind, "Secret")      ? admit_secret
                            : text_equal(kind, "ConfigMap") ? admit_config_map
                                                            : admit_experiment;
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *manifest = admit(document, &admission, &faults);
        require(!manifest == (faults.errors > 0), "a manifest is refused if, and only if, it has errors");
        if (manifest)
            check_admitted(manifest, admit, admission);
    }
    source_free(source);
    return 0;
}
