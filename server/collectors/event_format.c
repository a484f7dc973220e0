#include "server/collectors/event_format.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Field numbers and types, from TensorFlow's event.proto, summary.proto, tensor.proto and types.proto.
enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_SUMMARY = 5, SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_SIMPLE = 2, VALUE_TENSOR = 8, TENSOR_TYPE = 1, TENSOR_SHAPE = 2, TENSOR_CONTENT = 4 };
enum { SHAPE_DIMENSION = 2, DIMENSION_SIZE = 1 };
enum { DT_FLOAT = 1, DT_DOUBLE = 2, DT_INT32 = 3, DT_INT64 = 9, DT_BFLOAT16 = 14, DT_HALF = 19 };

static uint32_t crc_table[256];

__attribute__((constructor)) static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
        crc_table[byte] = crc;
    }
}

// The checksum is CRC-32C, rotated and offset.
bool record_is_intact(Bytes payload) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < payload.length; i++)
        crc = crc >> 8 ^ crc_table[(crc ^ payload.data[i]) & 0xFF];
    crc = ~crc;
    return (uint32_t)((crc >> 15 | crc << 17) + 0xA282EAD8) == protobuf_little_endian(payload.data + payload.length, 4);
}

bool record_header(const uint8_t *bytes, uint64_t *length) {
    *length = protobuf_little_endian(bytes, 8);
    return *length <= UINT32_MAX && record_is_intact((Bytes){bytes, 8});
}

// The shortest decimal that is the same float, so that 0.9 does not become 0.89999998.
static double widen(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    char text[32];
    for (int digits = FLT_DIG; isfinite(value) && digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return value;
}

static double from_half(uint64_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 & 1 ? -size : size;
}

static double from_bits(int type, uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    switch (type) {
    case DT_FLOAT:
        return widen(bits);
    case DT_BFLOAT16:
        return widen(bits << 16);
    case DT_HALF:
        return from_half(bits);
    case DT_INT32:
        return (int32_t)bits;
    case DT_INT64:
        return (int64_t)bits;
    default:
        return value;
    }
}

static bool has_one_element(Bytes shape) {
    for (WireField field; protobuf_take_field(&shape, &field);)
        if (field.number == SHAPE_DIMENSION && protobuf_find(field.bytes, DIMENSION_SIZE).integer != 1)
            return false;
    return true;
}

// The element is either raw in the tensor's content, or in a list of its type, which may be packed.
static bool read_tensor(Bytes tensor, double *value) {
    static const struct {
        size_t size, list;
        bool list_of_varints;
    } layouts[] = {[DT_FLOAT] = {4, 5},        [DT_DOUBLE] = {8, 6},          [DT_INT32] = {4, 7, true},
                   [DT_INT64] = {8, 10, true}, [DT_BFLOAT16] = {2, 13, true}, [DT_HALF] = {2, 13, true}};
    uint64_t type = protobuf_find(tensor, TENSOR_TYPE).integer;
    if (type > DT_HALF || !layouts[type].size || !has_one_element(protobuf_find(tensor, TENSOR_SHAPE).bytes))
        return false;
    WireField content = protobuf_find(tensor, TENSOR_CONTENT);
    WireField element = content.present ? content : protobuf_find(tensor, layouts[type].list);
    if (element.wire == WIRE_BYTES && !content.present && layouts[type].list_of_varints) {
        if (!protobuf_take_varint(&element.bytes, &element.integer))
            return false;
    } else if (element.wire == WIRE_BYTES) {
        if (element.bytes.length != layouts[type].size)
            return false;
        element.integer = protobuf_little_endian(element.bytes.data, element.bytes.length);
    }
    *value = from_bits(type, element.integer);
    return true;
}

void event_each_summary(Bytes event, void (*visit)(void *context, const Summary *summary), void *context) {
    Summary summary = {.wall_time = from_bits(DT_DOUBLE, protobuf_find(event, EVENT_WALL_TIME).integer),
                       .step = protobuf_find(event, EVENT_STEP).integer};
    Bytes values = protobuf_find(event, EVENT_SUMMARY).bytes;
    for (WireField field; protobuf_take_field(&values, &field);) {
        summary.tag = protobuf_find(field.bytes, VALUE_TAG).bytes;
        if (field.number != SUMMARY_VALUE || !summary.tag.length)
            continue;
        WireField simple = protobuf_find(field.bytes, VALUE_SIMPLE);
        if (simple.present)
            summary.value = widen(simple.integer);
        summary.is_scalar =
            simple.present || read_tensor(protobuf_find(field.bytes, VALUE_TENSOR).bytes, &summary.value);
        visit(context, &summary);
    }
}
