// The input is a path, a line break and a JSON document.
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "trialgen/gjson.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    char *rest = text;
    const char *path = strsep(&rest, "\n");
    json_auto_t *document = json_loads(rest ?: "", 0, NULL) ?: json_pack("{s[{si}s]}", "a", "b", 1, "c");
    json_auto_t *result = gjson_get(document, path);
    require(!result || gjson_check(path, &(Error){0}), "a refused path yields nothing");
    return 0;
}
