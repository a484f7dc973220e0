#include "tests/fuzz/fuzz.h"

#define FILE_WITH(source) "{\"collector\": {\"kind\": \"File\"}, \"source\": {" source "}}"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const specs[] = {FILE_WITH(""),
                                        FILE_WITH("\"fileSystemPath\": {\"format\": \"CSV\"}"),
                                        FILE_WITH("\"filter\": {\"style\": \"colon\"}"),
                                        FILE_WITH("\"filter\": {\"style\": \"json\"}"),
                                        FILE_WITH("\"fileSystemPath\": {\"format\": \"JSON\"}"),
                                        FILE_WITH("\"filter\": {\"metricsFormat\": [\"([a-z/]+)[:=] ?([^ ]*)\"]}")};
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        fuzz_collect(specs[i], "lines", "lines", data, size);
    return 0;
}
