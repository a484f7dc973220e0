// Growing text or bytes, with a ceiling. Start from `Buffer buffer = {.limit = N}`; a limit of 0 is for content that
// is bounded elsewhere. An append that would pass the limit is dropped, as are all later ones, and sets `overflowed`,
// so one check after the last append is enough.
#pragma once

#include <stddef.h>
#include <string.h>

#include "base/error.h"

typedef struct {
    char *data; // terminated; NULL until the first append
    size_t length, capacity, limit;
    bool overflowed;
} Buffer;

// Makes room for `length` more bytes. False if they are to be dropped.
bool buffer_reserve(Buffer *buffer, size_t length);

// Inline, since a reply is written in pieces of a few bytes.
static inline void buffer_append(Buffer *buffer, const void *bytes, size_t length) {
    bool has_room = !buffer->limit && !buffer->overflowed && length < buffer->capacity - buffer->length;
    if (!has_room && !buffer_reserve(buffer, length))
        return;
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

static inline void buffer_add_char(Buffer *buffer, char character) {
    buffer_append(buffer, &character, 1);
}

void buffer_add(Buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_format(Buffer *buffer, const char *format, ...);
// Never NULL.
const char *buffer_text(const Buffer *buffer);
// Keeps the first `length` bytes and clears `overflowed`.
void buffer_truncate(Buffer *buffer, size_t length);
// Hands the content to the caller and leaves the buffer empty.
char *buffer_detach(Buffer *buffer);
void buffer_free(Buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))
