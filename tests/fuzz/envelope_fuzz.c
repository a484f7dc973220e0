#include "server/api/envelope.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_auto_t *document = envelope_read((Bytes){data, size}, DOC_DEFAULT_LIMITS, &(Error){0});
    require(!document || doc_text(document, "kind"), "what is read has a kind");
    return 0;
}
