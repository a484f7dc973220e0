#include "base/buffer.h"

#include "base/memory.h"
#include "base/text.h"

enum { SPARE_BYTES = 64 };

bool buffer_reserve(Buffer *buffer, size_t length) {
    if (buffer->limit && length > buffer->limit - buffer->length)
        buffer->overflowed = true;
    if (!buffer->overflowed && buffer->length + length >= buffer->capacity)
        buffer->data = memory_grow(buffer->data, &buffer->capacity, buffer->length + length + SPARE_BYTES, 1);
    return !buffer->overflowed;
}

void buffer_add(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    buffer_add(buffer, text);
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

void buffer_truncate(Buffer *buffer, size_t length) {
    buffer->overflowed = false;
    if (length < buffer->length)
        buffer->data[buffer->length = length] = '\0';
}

char *buffer_detach(Buffer *buffer) {
    char *text = buffer->data ? buffer->data : text_copy("");
    *buffer = (Buffer){.limit = buffer->limit};
    return text;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){.limit = buffer->limit};
}
