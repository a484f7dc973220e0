// The input is read twice: as what a client sends after HTTP/2's preface, and as one message.
#include <string.h>

#include "server/api/observation_log.h"
#include "server/http/grpc_session.h"
#include "tests/fuzz/fuzz.h"

typedef ARRAY(GrpcCall *) Calls;

static void on_call(GrpcCall *call) {
    array_push((Calls *)call->owner, call);
}

static bool read_message(Bytes message, ObservationMethod method, Buffer *reply) {
    __attribute__((cleanup(observation_request_free))) ObservationRequest request = {0};
    if (!observation_request_read(&request, method, message, DOC_DEFAULT_LIMITS, &(Error){0}))
        return false;
    require(*request.trial, "a request names its trial");
    size_t i;
    json_t *point;
    json_array_foreach (doc_get(request.report, "points"), i, point)
        require(json_object_size(doc_get(point, "metrics")), "a point has a metric");
    json_auto_t *points =
        json_pack("[{ss sf ss}]", "name", request.trial, "value", 0.5, "time", "2025-01-01T00:00:00Z");
    if (observation_is_wanted(&request, json_array_get(points, 0)))
        observation_reply_write(reply, points);
    return true;
}

static void answer(Calls *calls) {
    array_each (call, calls) {
        if (!read_message((*call)->message, OBSERVATION_REPORT, &(*call)->reply)) {
            (*call)->status = GRPC_INVALID_ARGUMENT;
            buffer_add(&(*call)->reply, (*call)->method);
        }
        grpc_session_answer(*call);
    }
    array_free(calls);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"; // and empty SETTINGS
    AUTO_BUFFER Buffer out = {0};
    for (ObservationMethod method = OBSERVATION_REPORT; method <= OBSERVATION_DELETE; method++)
        read_message((Bytes){data, size}, method, &out);
    Calls calls = {0};
    GrpcSession *session = grpc_session_new(1024, on_call, &calls);
    grpc_session_receive(session, (Bytes){(const uint8_t *)preface, sizeof preface - 1});
    // In two parts, so that answers meet streams in every state.
    const Bytes parts[] = {{data, size / 2}, {data + size / 2, size - size / 2}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        grpc_session_receive(session, parts[i]);
        grpc_session_send(session, &out, SIZE_MAX);
        answer(&calls);
    }
    grpc_session_send(session, &out, SIZE_MAX);
    require(!grpc_session_owed(session), "no call is left unanswered");
    grpc_session_free(session);
    return 0;
}
