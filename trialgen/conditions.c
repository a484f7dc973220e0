#include "trialgen/conditions.h"

#include "base/text.h"
#include "trialgen/gjson.h"

bool condition_holds(const char *path, const json_t *job, char **reason, char **message) {
    json_auto_t *result = path ? gjson_get(job, path) : NULL;
    const json_t *first = json_is_object(result) ? result : json_array_get(result, 0);
    if (reason)
        *reason = text_copy(doc_text(first, "reason"));
    if (message)
        *message = text_copy(doc_text(first, "message"));
    return first != NULL;
}

char *condition_for_type(const char *type) {
    return text_format("status.conditions.#(type==\"%s\")#|#(status==\"True\")#", type);
}
