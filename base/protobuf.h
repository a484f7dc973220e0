// The protocol buffer wire format. Pure functions; results point into the message.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    const uint8_t *data;
    size_t length;
} Bytes;

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

typedef struct {
    bool present;
    uint64_t number, wire;
    uint64_t integer; // of a varint or a fixed field
    Bytes bytes;      // of any but a varint
} WireField;

uint64_t protobuf_little_endian(const uint8_t *bytes, size_t length);
// Each takes from the front, and is false at the end or at damage.
bool protobuf_take_varint(Bytes *from, uint64_t *value);
bool protobuf_take_field(Bytes *message, WireField *field);
// The first field with this number; all zeros if there is none.
WireField protobuf_find(Bytes message, uint64_t number);

// Appends a field that is text, bytes or a message.
void protobuf_add_bytes(Buffer *message, uint64_t number, const void *bytes, size_t length);
