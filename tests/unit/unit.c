#include "tests/unit/unit.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

uint64_t unit_random(uint64_t *state) {
    return hash_mix(++*state);
}

json_t *unit_json(const char *text) {
    AUTO_FREE char *quoted = text_replace(text, "'", "\"");
    json_error_t problem;
    json_t *value = json_loads(quoted, JSON_DECODE_ANY, &problem);
    if (!value)
        fail_msg("%s in %s", problem.text, quoted);
    return value;
}

int unit_make_folder(void **state) {
    *state = mkdtemp(text_copy("/tmp/trimpot-unit-XXXXXX"));
    return *state ? 0 : -1;
}

int unit_remove_folder(void **state) {
    AUTO_FREE char *folder = *state;
    Error error;
    return file_remove_tree(folder, &error) ? 0 : -1;
}

void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" does not contain \"%s\"", text ? text : "(null)", part);
}
