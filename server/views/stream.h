// What a kind of ViewStream implements. It allocates a struct that begins with one.
#pragma once

#include "server/views/snapshot.h"

struct ViewStream {
    Views *views;
    int64_t experiment;
    // Visits the items that follow those of its last call. True if it has reached the end.
    bool (*read)(ViewStream *stream, Store *store, const Subject *subject, ItemVisitor *visit, void *context);
    void (*clear)(ViewStream *stream);
};

// Closes the snapshot that `stream` was opened in, and returns the stream, which it takes, unless anything failed.
ViewStream *view_stream_finish(Snapshot *snapshot, ViewStream *stream);
