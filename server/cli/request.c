#include "server/cli/request.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "server/cli/transfer.h"

enum { REPLY_BYTES = 1 << 30 };

bool request_write(void *file, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, file) == length && fflush(file) == 0;
}

bool request_stream(Client *client, const Request *request, Error *error) {
    __attribute__((cleanup(transfer_free))) Transfer transfer;
    transfer_prepare(&transfer, client, client->connection, request);
    return transfer_conclude(&transfer, curl_easy_perform(transfer.curl), error);
}

static bool collect(void *context, const char *bytes, size_t length) {
    Buffer *reply = context;
    buffer_append(reply, bytes, length);
    errno = EFBIG;
    return !reply->overflowed;
}

json_t *request_json(Client *client, const Request *request, Error *error) {
    AUTO_BUFFER Buffer text = {.limit = REPLY_BYTES};
    Request collecting = *request;
    collecting.sink = collect;
    collecting.context = &text;
    if (!request_stream(client, &collecting, error))
        return NULL;
    json_t *reply = json_loadb(buffer_text(&text), text.length, 0, NULL);
    if (!reply)
        error_fill(error, ERROR_SYSTEM, "", "%s did not answer with JSON; check TRIMPOT_URL", client->endpoint.url);
    return reply;
}

char *request_escape(const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0), *copy = text_copy(escaped);
    curl_free(escaped);
    return copy;
}
