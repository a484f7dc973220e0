#include "base/buffer.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void buffer_append(Buffer *buffer, const void *bytes, size_t length) {
    if (buffer->limit && length > buffer->limit - buffer->length)
        buffer->overflowed = true;
    if (buffer->overflowed)
        return;
    if (buffer->length + length >= buffer->capacity)
        buffer->data = memory_grow(buffer->data, &buffer->capacity, buffer->length + length + 64, 1);
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_add(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_add_char(Buffer *buffer, char character) {
    buffer_append(buffer, &character, 1);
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
