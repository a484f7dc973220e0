// One connection of unary gRPC calls, on libnghttp2: bytes in, calls out, and back. No I/O, and one thread at a time.
#pragma once

#include "base/buffer.h"
#include "base/protobuf.h"

typedef enum {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
} GrpcStatus;

typedef struct GrpcSession GrpcSession;

// It stays valid, and its session leaves these fields alone, from its arrival until grpc_session_answer.
typedef struct {
    char *method;          // /PACKAGE.SERVICE/NAME
    char *idempotency_key; // from the metadata, or NULL
    Bytes message;
    void *owner; // the session's

    // The answer. With GRPC_OK `reply` is the message, and otherwise text that says why.
    GrpcStatus status;
    Buffer reply;
} GrpcCall;

// `arrived` is called within grpc_session_receive. Each call needs an answer, but not from within that function.
GrpcSession *grpc_session_new(size_t message_limit, void (*arrived)(GrpcCall *call), void *owner);
// Every call must have been answered.
void grpc_session_free(GrpcSession *session);

void grpc_session_receive(GrpcSession *session, Bytes bytes);
void grpc_session_answer(GrpcCall *call);
// Appends what is to be sent, until `out` holds about `most` bytes.
void grpc_session_send(GrpcSession *session, Buffer *out, size_t most);
// Tells the client to start no more calls here.
void grpc_session_shut_down(GrpcSession *session);

// The calls that wait for their answer.
size_t grpc_session_owed(const GrpcSession *session);
// Either side has ended it, or the client broke the protocol.
bool grpc_session_is_over(GrpcSession *session);
