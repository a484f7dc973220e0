#include "base/protobuf.h"

uint64_t protobuf_little_endian(const uint8_t *bytes, size_t length) {
    uint64_t value = 0;
    while (length--)
        value = value << 8 | bytes[length];
    return value;
}

bool protobuf_take_varint(Bytes *from, uint64_t *value) {
    *value = 0;
    for (int shift = 0; from->length && shift < 64; shift += 7) {
        uint8_t byte = *from->data++;
        from->length--;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool protobuf_take_field(Bytes *message, WireField *field) {
    uint64_t key, length;
    if (!protobuf_take_varint(message, &key))
        return false;
    *field = (WireField){.present = true, .number = key >> 3, .wire = key & 7};
    if (field->wire == WIRE_VARINT)
        return protobuf_take_varint(message, &field->integer);
    if (field->wire == WIRE_FIXED64 || field->wire == WIRE_FIXED32)
        length = field->wire == WIRE_FIXED64 ? 8 : 4;
    else if (field->wire != WIRE_BYTES || !protobuf_take_varint(message, &length))
        return false;
    if (length > message->length)
        return false;
    field->bytes = (Bytes){message->data, length};
    if (field->wire != WIRE_BYTES)
        field->integer = protobuf_little_endian(message->data, length);
    *message = (Bytes){message->data + length, message->length - length};
    return true;
}

WireField protobuf_find(Bytes message, uint64_t number) {
    for (WireField field; protobuf_take_field(&message, &field);)
        if (field.number == number)
            return field;
    return (WireField){0};
}

static void add_varint(Buffer *message, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_add_char(message, (char)(value | 0x80));
    buffer_add_char(message, (char)value);
}

void protobuf_add_bytes(Buffer *message, uint64_t number, const void *bytes, size_t length) {
    add_varint(message, number << 3 | WIRE_BYTES);
    add_varint(message, length);
    buffer_append(message, bytes, length);
}
