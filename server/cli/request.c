#include "server/cli/request.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "server/cli/transfer.h"

enum { REPLY_BYTES = 1 << 30 };

bool request_write(void *file, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, file) == length && fflush(file) == 0;
}

bool request_stream(Client *client, const Request *request, Error *error) {
    if (!client->endpoint.url) // it went away, and client_connect found no other
        return error_set(error, ERROR_UNAVAILABLE, "no service is running on %s", client->config->data_folder);
    __attribute__((cleanup(transfer_free))) Transfer transfer;
    transfer_prepare(&transfer, client, client->connection, request);
    return transfer_conclude(&transfer, curl_easy_perform(transfer.curl), error);
}

// Where we are in a reply that goes to a terminal. Its parts may end anywhere.
typedef enum { IN_TEXT, AFTER_ESCAPE, IN_SEQUENCE, AFTER_C2 } Position;

static Position filter_byte(Position position, unsigned char byte) {
    if (position == AFTER_ESCAPE && byte == '[')
        return IN_SEQUENCE;
    if (position == IN_SEQUENCE && byte >= ' ' && byte <= '~')
        return byte < '@' ? IN_SEQUENCE : IN_TEXT;
    if (position == AFTER_C2 && byte >= 0x80 && byte < 0xa0)
        return IN_TEXT;
    if (position == AFTER_C2)
        putchar(0xc2);
    if (byte == '\033' || byte == 0xc2)
        return byte == 0xc2 ? AFTER_C2 : AFTER_ESCAPE;
    if ((byte >= ' ' && byte != 0x7f) || byte == '\n' || byte == '\r' || byte == '\t' || byte == '\b')
        putchar(byte);
    return IN_TEXT;
}

// Drops escape sequences and controls, but for those that progress bars need.
static bool write_to_terminal(void *context, const char *bytes, size_t length) {
    Position *position = context;
    for (size_t i = 0; i < length; i++)
        *position = filter_byte(*position, bytes[i]);
    return fflush(stdout) == 0;
}

bool request_show(Client *client, const char *path, Error *error) {
    Position position = IN_TEXT;
    if (isatty(STDOUT_FILENO))
        return request_stream(client, &(Request){.path = path, .sink = write_to_terminal, .context = &position}, error);
    return request_stream(client, &(Request){.path = path, .sink = request_write, .context = stdout}, error);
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
