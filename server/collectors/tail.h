// A position in a file that another process writes. No descriptor is kept between reads.
//
// A file is known by its content, not its inode. If the bytes before the position are still the same, reading goes on
// from there, so a history that is saved anew at every epoch counts once. Otherwise it starts again from the top.
#pragma once

#include "server/collectors/sink.h"

enum { TAIL_CHECKED_BYTES = 1024 };

typedef struct {
    int64_t offset;
    uint64_t first, recent; // hashes of the checked bytes at the start of the file, and before `offset`
    bool skipping;          // for the reader: `offset` is inside something unreadable
    // Not 0 while all before `offset` is an earlier writer's, whose file this was:
    uint64_t foreign_inode, foreign_change;
} Tail;

typedef struct {
    char *block; // the checked bytes, then `data`
    char *data;  // from the position on; terminated
    size_t length;
    int64_t available; // in the file, from the position on
} Chunk;

void chunk_free(Chunk *chunk);
#define AUTO_CHUNK __attribute__((cleanup(chunk_free)))

// Replaces `chunk` with up to `most` bytes. False if there are none; an error is told to `sink`.
bool tail_read(Tail *tail, const char *path, size_t most, Chunk *chunk, MetricSink *sink);
// Moves past the first `length` bytes of the chunk last read, which must not have been changed.
void tail_advance(Tail *tail, const Chunk *chunk, size_t length);

// The position at the end of what an earlier writer left, or NULL if there is nothing.
json_t *tail_mark(const char *path);
json_t *tail_to_json(const Tail *tail);
// NULL is the start of the file.
Tail tail_from_json(const json_t *position);
