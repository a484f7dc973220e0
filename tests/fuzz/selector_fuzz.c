#include "base/schema.h"
#include "server/api/selector.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    json_auto_t *object = json_pack("{ss s{s{ss}}}", "a", "1", "metadata", "labels", "a", "1");
    Selector labels = {0}, fields = {0};
    if (selector_add_labels(&labels, text, &(Error){0}) && selector_matches(&labels, object))
        require(text_equal(selector_label(&labels, "a") ?: "1", "1"), "a match has the label's only value");
    if (selector_add_fields(&fields, text, CHOICES("a", "b"), &(Error){0}) && selector_matches(&fields, object))
        require(text_equal(selector_field(&fields, "a") ?: "1", "1"), "a match has the field's only value");
    selector_free(&labels);
    selector_free(&fields);
    return 0;
}
