// The server against real sockets, with a handler that echoes bodies and streams from /stream and /flood.
#include <arpa/inet.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/http/http.h"
#include "tests/unit/unit.h"

enum { BODY_LIMIT = 16, DESCRIPTORS = 256 };

static HttpServer *server;
static int port;
static atomic_int fills;

static HttpNext fill(void *exchange, Buffer *out) {
    bool floods = text_equal(http_path(exchange), "/flood");
    buffer_format(out, "piece %d;%*s", ++fills, floods ? HTTP_PIECE_BYTES : 0, "");
    return (HttpNext){.latest = floods ? 0 : 3600 * SECOND};
}

static void ignore(void *unused) {
}

static void *begin(void *context, HttpExchange *exchange) {
    return exchange;
}

static void handle(void *exchange) {
    Buffer body = {0};
    if (text_equal(http_method(exchange), "GET") && strlen(http_path(exchange)) > 1) {
        http_stream(exchange, "text/plain", &body, (HttpStream){fill, ignore, exchange, .endless = true});
        return;
    }
    buffer_format(&body, "<%s %s>", http_path(exchange), buffer_text(http_body(exchange)));
    http_add_header(exchange, "Note", "one\r\nline");
    http_reply(exchange, http_body(exchange)->overflowed ? 413 : 200, "text/plain", &body);
}

static int start(void **state) {
    Listener listener;
    Error error;
    struct rlimit before, few;
    getrlimit(RLIMIT_NOFILE, &before);
    few = (struct rlimit){DESCRIPTORS, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &few);
    server = http_new(&(HttpHandler){begin, handle, ignore, .body_limit = BODY_LIMIT}, &error);
    setrlimit(RLIMIT_NOFILE, &before);
    fills = 0;
    assert_true(listener_open(&listener, "127.0.0.1:0", false, &error));
    port = listener.port;
    return !http_serve(server, &listener, NULL, &error);
}

static int stop(void **state) {
    http_stop(server);
    return 0;
}

static int send_new(const char *request) {
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 30}, sizeof(struct timeval));
    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(client, request, strlen(request)), strlen(request));
    return client;
}

static void read_until(int client, const char *end) {
    AUTO_BUFFER Buffer seen = {0};
    for (char c; !text_ends_with(buffer_text(&seen), end); buffer_add_char(&seen, c))
        if (read(client, &c, 1) != 1)
            fail_msg("no \"%s\" in: %s", end, buffer_text(&seen));
}

static void check_reply(const char *request, const char *part) {
    AUTO_CLOSE int client = send_new(request);
    read_until(client, part);
}

static void wait_for_streams(int64_t count) {
    for (Micros end = clock_steady() + 30 * SECOND; http_figures(server).streams != count; usleep(1000))
        assert_true(clock_steady() < end);
}

#define POST "POST / HTTP/1.1\r\nHost: h\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"
#define GET(path) "GET " path " HTTP/1.1\r\nHost: h\r\n\r\n"

static void test_bodies_and_their_limit(void **state) {
    check_reply(POST "Content-Length: 2\r\n\r\nab" POST "Content-Length: 2\r\n\r\ncd", "</ cd>");
    check_reply(CHUNKED "8\r\n01234567\r\n8\r\n89abcdef\r\n0\r\n\r\n", "</ 0123456789abcdef>");
    check_reply(CHUNKED "8\r\n01234567\r\n9\r\n89abcdefg\r\n0\r\n\r\n", " 413 ");
    check_reply(POST "Content-Length: 17\r\n\r\n0123456789abcdefg" POST "Content-Length: 1\r\n\r\nz", "</ z>");
}

static void test_a_huge_body_is_refused_before_it_is_sent(void **state) {
    check_reply(POST "Content-Length: 99999999999\r\n\r\n", " 413 ");
    check_reply(POST "Content-Length: 17\r\nExpect: 100-continue\r\n\r\n", " 413 ");
}

static void test_text_stays_text(void **state) {
    check_reply(GET("/"), "Note: one  line\r\n");
    check_reply("POST /a%20b HTTP/1.0\r\n\r\n", "</a b >");
    check_reply("POST /a%00b HTTP/1.0\r\n\r\n", "</a%00b >");
}

static void test_a_stream_wakes_on_a_signal_and_ends_with_its_client(void **state) {
    int client = send_new(GET("/stream"));
    read_until(client, "piece 1;");
    http_signal(server);
    read_until(client, "piece 2;");
    close(client);
    wait_for_streams(0);
}

static void test_stopping_ends_streams_even_stalled_ones(void **state) {
    AUTO_CLOSE int waiting = send_new(GET("/stream"));
    read_until(waiting, "piece 1;");
    AUTO_CLOSE int stalled = send_new(GET("/flood"));
    wait_for_streams(2);
    for (int i = 0; i < 500; i++)
        check_reply(GET("/"), "</ >");
    assert_in_range(fills, 2, 100); // what the sockets' buffers hold
    http_stop(server);
    server = NULL;
    read_until(waiting, "\r\n0\r\n\r\n");
}

static void test_slow_clients_cannot_take_every_connection(void **state) {
    int slow[DESCRIPTORS];
    AUTO_CLOSE int watcher = send_new(GET("/stream"));
    read_until(watcher, "piece 1;");
    for (int i = 0; i < DESCRIPTORS; i++)
        slow[i] = send_new(i % 2 ? "" : POST);
    check_reply(GET("/"), "</ >");
    http_signal(server);
    read_until(watcher, "piece 2;");
    for (int i = 0; i < DESCRIPTORS; i++)
        close(slow[i]);
}

static void test_streams_get_half_of_the_connections(void **state) {
    int watchers[DESCRIPTORS], count = 0;
    while (count < DESCRIPTORS && http_has_room_for_stream(server, &(Error){0})) {
        watchers[count] = send_new(GET("/stream"));
        read_until(watchers[count++], "piece");
    }
    assert_int_equal(count, DESCRIPTORS / 4);
    while (count)
        close(watchers[--count]);
    wait_for_streams(0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_streams_get_half_of_the_connections, start, stop),
        cmocka_unit_test_setup_teardown(test_bodies_and_their_limit, start, stop),
        cmocka_unit_test_setup_teardown(test_a_huge_body_is_refused_before_it_is_sent, start, stop),
        cmocka_unit_test_setup_teardown(test_text_stays_text, start, stop),
        cmocka_unit_test_setup_teardown(test_a_stream_wakes_on_a_signal_and_ends_with_its_client, start, stop),
        cmocka_unit_test_setup_teardown(test_stopping_ends_streams_even_stalled_ones, start, stop),
        cmocka_unit_test_setup_teardown(test_slow_clients_cannot_take_every_connection, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
