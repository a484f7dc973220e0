#include "base/file.h"
#include "server/collectors/event_format.h"
#include "tests/fuzz/fuzz.h"

static void copy_tag(void *tags, const Summary *summary) {
    buffer_append(tags, summary->tag.data, summary->tag.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    file_make_folders("events/val", &(Error){0});
    fuzz_collect("{\"collector\": {\"kind\": \"TensorFlowEvent\"}}", "events", "events/val/tfevents", data, size);
    // A changed record fails its checksum, so each is also read as if it had passed.
    AUTO_BUFFER Buffer tags = {0};
    for (size_t at = 0, length; at + RECORD_HEADER_BYTES < size; at += length + RECORD_FOOTER_BYTES) {
        length = protobuf_little_endian(data + at, 2);
        at += RECORD_HEADER_BYTES;
        event_each_summary((Bytes){data + at, length < size - at ? length : size - at}, copy_tag, &tags);
    }
    return 0;
}
