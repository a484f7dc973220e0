// TensorBoard's event files: checksummed records, each an Event in protocol buffer encoding. Pure functions.
#pragma once

#include "base/protobuf.h"

enum { RECORD_HEADER_BYTES = 12, RECORD_FOOTER_BYTES = 4 };

// False if the header at `bytes` fails its checksum.
bool record_header(const uint8_t *bytes, uint64_t *length);
// The footer must follow the payload.
bool record_is_intact(Bytes payload);

typedef struct {
    Bytes tag;
    bool is_scalar; // not an image, a histogram or the like
    double value, wall_time;
    int64_t step;
} Summary;

// Calls `visit` for each summary value of the event.
void event_each_summary(Bytes event, void (*visit)(void *context, const Summary *summary), void *context);
