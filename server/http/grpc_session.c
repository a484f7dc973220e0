#include "server/http/grpc_session.h"

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "base/text.h"

#define GRPC_TYPE "application/grpc"
#define HEADER(name, value) ((nghttp2_nv){(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value)})

enum {
    MOST_STREAMS = 16,
    PREFIX_BYTES = 5, // before a message: whether it is compressed, and its length
    LONGEST_HEADER = 1024,
};

typedef struct Stream {
    GrpcCall call;
    GrpcSession *session;
    int32_t id;
    Buffer request, response;
    size_t sent;
    bool is_grpc, owed, answered, closed;
    LIST_ENTRY(Stream) link;
} Stream;

struct GrpcSession {
    nghttp2_session *http2;
    size_t message_limit, owed, stream_count;
    void (*arrived)(GrpcCall *call);
    void *owner;
    bool broken;
    LIST_HEAD(, Stream) streams;
};

static void free_stream(Stream *stream) {
    LIST_REMOVE(stream, link);
    stream->session->stream_count--;
    free(stream->call.method);
    free(stream->call.idempotency_key);
    buffer_free(&stream->call.reply);
    buffer_free(&stream->request);
    buffer_free(&stream->response);
    free(stream);
}

static ssize_t read_response(nghttp2_session *http2, int32_t id, uint8_t *out, size_t room, uint32_t *flags,
                             nghttp2_data_source *source, void *session) {
    Stream *stream = source->ptr;
    size_t length = MIN(room, stream->response.length - stream->sent);
    memcpy(out, stream->response.data + stream->sent, length);
    stream->sent += length;
    if (stream->sent == stream->response.length) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_trailer(http2, id, &HEADER("grpc-status", "0"), 1);
    }
    return (ssize_t)length;
}

static void send_message(Stream *stream) {
    const Buffer *message = &stream->call.reply;
    buffer_append(&stream->response, &(uint8_t){0}, 1);
    buffer_append(&stream->response, &(uint32_t){htonl(message->length)}, sizeof(uint32_t));
    buffer_append(&stream->response, buffer_text(message), message->length);
    buffer_free(&stream->call.reply);
    const nghttp2_nv headers[] = {HEADER(":status", "200"), HEADER("content-type", GRPC_TYPE)};
    nghttp2_submit_response(stream->session->http2, stream->id, headers, COUNT_OF(headers),
                            &(nghttp2_data_provider){{.ptr = stream}, read_response});
}

static void send_failure(Stream *stream, GrpcStatus status, const char *why) {
    AUTO_BUFFER Buffer encoded = {0};
    for (const unsigned char *byte = (const unsigned char *)why; *byte; byte++)
        buffer_format(&encoded, *byte > ' ' && *byte <= '~' && *byte != '%' ? "%c" : "%%%02X", *byte);
    char code[4];
    snprintf(code, sizeof code, "%d", status % 100);
    const nghttp2_nv headers[] = {HEADER(":status", stream->is_grpc ? "200" : "415"), HEADER("content-type", GRPC_TYPE),
                                  HEADER("grpc-status", code), HEADER("grpc-message", buffer_text(&encoded))};
    nghttp2_submit_response(stream->session->http2, stream->id, headers, COUNT_OF(headers), NULL);
    stream->answered = true;
    buffer_free(&stream->request);
}

void grpc_session_answer(GrpcCall *call) {
    Stream *stream = (Stream *)call;
    stream->owed = false;
    stream->answered = true;
    stream->session->owed--;
    if (stream->closed)
        free_stream(stream);
    else if (call->status == GRPC_OK)
        send_message(stream);
    else
        send_failure(stream, call->status, buffer_text(&call->reply));
}

static size_t declared_length(const Buffer *request) {
    uint32_t length = 0;
    if (request->length >= PREFIX_BYTES)
        memcpy(&length, request->data + 1, sizeof length);
    return ntohl(length);
}

static void take_request(Stream *stream) {
    const Buffer *request = &stream->request;
    if (!stream->is_grpc || !stream->call.method) {
        send_failure(stream, GRPC_INVALID_ARGUMENT, "only gRPC with protocol buffers is served here");
    } else if (request->length != PREFIX_BYTES + declared_length(request)) {
        send_failure(stream, GRPC_INVALID_ARGUMENT, "a call needs exactly one whole message");
    } else if (request->data[0]) {
        send_failure(stream, GRPC_UNIMPLEMENTED, "compressed messages are not read; turn compression off");
    } else {
        stream->call.message = (Bytes){(const uint8_t *)request->data + PREFIX_BYTES, request->length - PREFIX_BYTES};
        stream->owed = true;
        stream->session->owed++;
        stream->session->arrived(&stream->call);
    }
}

// NULL unless its request is still arriving.
static Stream *receiving_stream(nghttp2_session *http2, int32_t id) {
    Stream *stream = nghttp2_session_get_stream_user_data(http2, id);
    return stream && !stream->owed && !stream->answered ? stream : NULL;
}

// A call that its client has cancelled counts until it is answered, so cancelling does not make room for more work.
static int on_stream(nghttp2_session *http2, const nghttp2_frame *frame, void *argument) {
    GrpcSession *session = argument;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    if (session->stream_count >= MOST_STREAMS)
        return nghttp2_submit_rst_stream(http2, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
    Stream *stream = NEW(Stream);
    *stream = (Stream){.call = {.owner = session->owner},
                       .session = session,
                       .id = frame->hd.stream_id,
                       .request = {.limit = PREFIX_BYTES + session->message_limit}};
    LIST_INSERT_HEAD(&session->streams, stream, link);
    session->stream_count++;
    return nghttp2_session_set_stream_user_data(http2, stream->id, stream);
}

// libnghttp2 terminates both texts, and has refused those with a NUL.
static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name_bytes, size_t name_length,
                     const uint8_t *value_bytes, size_t value_length, uint8_t flags, void *session) {
    Stream *stream = receiving_stream(http2, frame->hd.stream_id);
    const char *name = (const char *)name_bytes, *value = (const char *)value_bytes;
    if (!stream)
        return 0;
    char **slot = text_equal(name, ":path")             ? &stream->call.method
                  : text_equal(name, "idempotency-key") ? &stream->call.idempotency_key
                                                        : NULL;
    if (slot && value_length > LONGEST_HEADER)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (slot)
        text_assign(slot, value);
    if (text_equal(name, "content-type"))
        stream->is_grpc = text_equal(value, GRPC_TYPE) || text_equal(value, GRPC_TYPE "+proto");
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t id, const uint8_t *data, size_t length,
                   void *argument) {
    const GrpcSession *session = argument;
    Stream *stream = receiving_stream(http2, id);
    if (!stream)
        return 0;
    buffer_append(&stream->request, data, length);
    if (stream->request.overflowed || declared_length(&stream->request) > session->message_limit) {
        AUTO_FREE char *why = text_format("the message is larger than the limit of %zu bytes", session->message_limit);
        send_failure(stream, GRPC_RESOURCE_EXHAUSTED, why);
    }
    return 0;
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *session) {
    bool has_content = frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS;
    Stream *stream = has_content ? receiving_stream(http2, frame->hd.stream_id) : NULL;
    if (stream && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        take_request(stream);
    return 0;
}

static int on_close(nghttp2_session *http2, int32_t id, uint32_t code, void *session) {
    Stream *stream = nghttp2_session_get_stream_user_data(http2, id);
    if (stream && stream->owed)
        stream->closed = true;
    else if (stream)
        free_stream(stream);
    return 0;
}

GrpcSession *grpc_session_new(size_t message_limit, void (*arrived)(GrpcCall *call), void *owner) {
    GrpcSession *session = NEW(GrpcSession);
    *session = (GrpcSession){.message_limit = message_limit, .arrived = arrived, .owner = owner};
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        abort(); // only for lack of memory: see base/memory.h
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_stream);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    if (nghttp2_session_server_new(&session->http2, callbacks, session) != 0)
        abort(); // likewise
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session->http2, 0,
                            &(nghttp2_settings_entry){NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS}, 1);
    return session;
}

void grpc_session_free(GrpcSession *session) {
    nghttp2_session_del(session->http2);
    for (Stream *stream = LIST_FIRST(&session->streams), *next; stream; stream = next) {
        next = LIST_NEXT(stream, link);
        free_stream(stream);
    }
    free(session);
}

void grpc_session_receive(GrpcSession *session, Bytes bytes) {
    session->broken = session->broken || nghttp2_session_mem_recv(session->http2, bytes.data, bytes.length) < 0;
}

void grpc_session_send(GrpcSession *session, Buffer *out, size_t most) {
    for (ssize_t length = 1; length > 0 && !session->broken && out->length < most;) {
        const uint8_t *bytes;
        length = nghttp2_session_mem_send(session->http2, &bytes);
        session->broken = length < 0;
        if (length > 0)
            buffer_append(out, bytes, length);
    }
}

void grpc_session_shut_down(GrpcSession *session) {
    nghttp2_submit_goaway(session->http2, 0, nghttp2_session_get_last_proc_stream_id(session->http2), NGHTTP2_NO_ERROR,
                          NULL, 0);
}

size_t grpc_session_owed(const GrpcSession *session) {
    return session->owed;
}

bool grpc_session_is_over(GrpcSession *session) {
    return session->broken ||
           (!nghttp2_session_want_read(session->http2) && !nghttp2_session_want_write(session->http2));
}
