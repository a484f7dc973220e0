#include "server/views/stream.h"

ViewStream *view_stream_finish(Snapshot *snapshot, ViewStream *stream) {
    if (!snapshot_close(snapshot))
        view_stream_free(TAKE(stream));
    return stream;
}

bool view_stream_read(ViewStream *stream, ItemVisitor *visit, void *context, bool *ended, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, stream->views, error))
        return false;
    const Subject *subject = snapshot_experiment(&snapshot, stream->experiment);
    if (subject)
        *ended = stream->read(stream, snapshot.store, subject, visit, context);
    else
        error_fill(error, ERROR_NOT_FOUND, "", "the experiment was deleted while it was being read");
    return snapshot_close(&snapshot);
}

void view_stream_free(ViewStream *stream) {
    if (stream)
        stream->clear(stream);
    free(stream);
}
