#include "server/cli/transfer.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/print.h"

enum { REFUSAL_BYTES = 4 << 20, CONNECT_SECONDS = 10, KEEPALIVE_SECONDS = 20, SILENT_SECONDS = 10 };

static long reply_status(const Transfer *transfer) {
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t take_body(char *bytes, size_t one, size_t length, void *context) {
    Transfer *transfer = context;
    if (reply_status(transfer) >= 300) {
        buffer_append(&transfer->refusal, bytes, length);
    } else if (!transfer->request.sink(transfer->request.context, bytes, length)) {
        transfer->sink_errno = errno;
        return 0;
    }
    return length;
}

// A warning reads `Warning: 299 - "line N: FIELD: CAUSE"`, the line and the field being optional. The line is that of
// the request's body, not of the user's file.
static size_t take_header(char *bytes, size_t one, size_t length, void *context) {
    Faults *faults = ((Transfer *)context)->request.faults;
    AUTO_FREE char *line = text_slice(bytes, length);
    const char *quote = strchr(line, '"');
    if (!faults || strncasecmp(line, "Warning:", strlen("Warning:")) != 0 || !quote)
        return length;
    json_auto_t *quoted = json_loads(quote, JSON_DECODE_ANY, NULL);
    const char *text = json_is_string(quoted) ? json_string_value(quoted) : quote;
    if (text_starts_with(text, "line ") && strstr(text, ": "))
        text = strstr(text, ": ") + 2;
    const char *space = strchrnul(text, ' ');
    bool has_field = *space && space > text && space[-1] == ':';
    AUTO_FREE char *field = text_slice(text, has_field ? space - 1 - text : 0);
    faults_warning(faults, field, "%s", has_field ? space + 1 : text);
    return length;
}

static int note_silence(void *context, curl_off_t expected, curl_off_t received, curl_off_t to_send, curl_off_t sent) {
    Transfer *transfer = context;
    if (transfer->note_time && clock_steady() > transfer->note_time && sent == to_send && !reply_status(transfer)) {
        print_note("Still waiting for the service at %s, which is busy, or stopped as after Ctrl-Z.",
                   transfer->client->endpoint.url);
        transfer->note_time = 0;
    }
    return 0;
}

static void add_header(Transfer *transfer, const char *start, const char *value) {
    AUTO_FREE char *header = text_format("%s%s", start, value);
    transfer->headers = curl_slist_append(transfer->headers, header);
}

void transfer_prepare(Transfer *transfer, const Client *client, CURL *curl, const Request *request) {
    *transfer = (Transfer){.client = client,
                           .curl = curl,
                           .request = *request,
                           .refusal.limit = REFUSAL_BYTES,
                           .note_time = clock_steady() + SILENT_SECONDS * SECOND};
    AUTO_FREE char *url = text_format("%s%s", client->endpoint.local_url, request->path);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "trimpot/" TRIMPOT_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, note_silence);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (client_is_on_this_host(client))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (getenv("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    add_header(transfer, "Authorization: Bearer ", client->endpoint.token);
    if (request->idempotency_key)
        add_header(transfer, "Idempotency-Key: ", request->idempotency_key);
    if (request->body) {
        const char *json = text_equal(request->method, "PATCH") ? "application/merge-patch+json" : "application/json";
        add_header(transfer, "Content-Type: ", request->content_type ? request->content_type : json);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
}

static bool explain_failure(const Transfer *transfer, CURLcode result, Error *error) {
    const char *url = transfer->client->endpoint.url;
    const char *detail = *transfer->detail ? transfer->detail : curl_easy_strerror(result);
    switch (result) {
    case CURLE_WRITE_ERROR:
        errno = transfer->sink_errno;
        return error_errno(error, "cannot pass on the reply");
    case CURLE_URL_MALFORMAT:
        return error_invalid(error, "TRIMPOT_URL", "\"%s\" is not an address: %s", url, detail);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(error, ERROR_SYSTEM, "cannot trust %s (%s); set SSL_CERT_FILE to a copy of its certificate",
                         url, detail);
    case CURLE_COULDNT_CONNECT:
        return error_set(error, ERROR_UNAVAILABLE, "no service answers at %s; start it, or check TRIMPOT_URL", url);
    default:
        return error_set(error, ERROR_UNAVAILABLE, "the connection to the service at %s failed: %s", url, detail);
    }
}

static ErrorCode code_of(long status, const char *reason) {
    static const struct {
        long status;
        ErrorCode code;
    } codes[] = {{400, ERROR_MALFORMED},   {401, ERROR_UNAUTHORIZED}, {403, ERROR_FORBIDDEN},
                 {404, ERROR_NOT_FOUND},   {409, ERROR_CONFLICT},     {410, ERROR_EXPIRED},
                 {413, ERROR_TOO_LARGE},   {422, ERROR_INVALID},      {429, ERROR_UNAVAILABLE},
                 {502, ERROR_UNAVAILABLE}, {503, ERROR_UNAVAILABLE},  {504, ERROR_UNAVAILABLE},
                 {507, ERROR_NO_SPACE}};
    if (text_equal(reason, "AlreadyExists"))
        return ERROR_EXISTS;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].status == status)
            return codes[i].code;
    return ERROR_SYSTEM;
}

static bool explain_refusal(const Transfer *transfer, long status, Error *error) {
    const char *url = transfer->client->endpoint.url;
    json_auto_t *reply = json_loads(buffer_text(&transfer->refusal), 0, NULL);
    const char *message = doc_text(reply, "message");
    ErrorCode code = code_of(status, doc_text(reply, "reason"));
    if (!message)
        return error_set(error, code == ERROR_UNAVAILABLE ? code : ERROR_SYSTEM,
                         "%s answered with the status %ld, and not as Trimpot does; check TRIMPOT_URL", url, status);
    if (code == ERROR_UNAUTHORIZED)
        return error_set(error, code, "%s refused the token in TRIMPOT_TOKEN: %s", url, message);
    size_t i;
    json_t *cause, *causes = transfer->request.faults ? doc_get(reply, "details.causes") : NULL;
    json_array_foreach (causes, i, cause)
        faults_error(transfer->request.faults, doc_text(cause, "field") ?: "", "%s", doc_text(cause, "message") ?: "");
    return error_set(error, code, "%s", message);
}

bool transfer_conclude(Transfer *transfer, CURLcode result, Error *error) {
    if (reply_status(transfer) >= 300)
        return explain_refusal(transfer, reply_status(transfer), error);
    return result == CURLE_OK || explain_failure(transfer, result, error);
}

void transfer_free(Transfer *transfer) {
    curl_easy_reset(transfer->curl); // the handle may live on, and points into the transfer
    curl_slist_free_all(transfer->headers);
    buffer_free(&transfer->refusal);
}
