#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "server/runners/kubernetes/log_splice.h"
#include "tests/unit/unit.h"

enum { PIECES = 120 };

// As a container runtime stores it. A long line is several pieces, each with its own time.
typedef struct {
    Micros time;
    char text[16];
} Piece;

// What a kubelet serves. It stamps only the first piece of a line, even if sinceTime has dropped that one.
static void serve(const Piece *pieces, Micros since, Buffer *reply) {
    for (size_t i = 0; i < PIECES; i++) {
        if (pieces[i].time < since)
            continue;
        if (i == 0 || text_ends_with(pieces[i - 1].text, "\n"))
            buffer_format(reply, "%s ", clock_precise_text(pieces[i].time).text);
        buffer_add(reply, pieces[i].text);
    }
}

static void make_log(Piece *pieces, Buffer *whole, uint64_t *seed) {
    static const char *const endings[] = {"\n", "\n", " x\r\n", "\r"};
    static const Micros pauses[] = {0, 0, 1, 300 * MILLISECOND};
    Micros time = 1700000000 * SECOND;
    for (int i = 0; i < PIECES; i++) {
        time += pauses[unit_random(seed) % COUNT_OF(pauses)];
        // stderr's clock readings can be a little behind stdout's.
        pieces[i].time = time - (time % SECOND > 0 && unit_random(seed) % 5 == 0);
        snprintf(pieces[i].text, sizeof pieces[i].text, "%.*d%s", i % 7 != 0, i % 7 ? i : 0,
                 endings[unit_random(seed) % COUNT_OF(endings)]);
        buffer_add(whole, pieces[i].text);
    }
}

static void any_breaks_and_crashes_give_each_byte_once(void **state) {
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        AUTO_FREE char *path = text_format("%s/%d", (char *)*state, (int)round);
        AUTO_FREE char *position_path = text_format("%s.position", path);
        AUTO_BUFFER Buffer whole = {0}, copied = {0};
        Piece pieces[PIECES];
        make_log(pieces, &whole, &seed);
        LogSplice splice = {0};
        for (bool complete = false; !complete;) {
            AUTO_BUFFER Buffer reply = {0};
            serve(pieces, log_splice_begin(&splice, path, position_path), &reply);
            LogPosition before = splice.position;
            size_t at = 0;
            for (size_t length; at < reply.length && unit_random(&seed) % 10; at += length) {
                length = 1 + unit_random(&seed) % 90;
                length = MIN(length, reply.length - at);
                assert_true(log_splice_feed(&splice, reply.data + at, length, &(Error){0}));
            }
            complete = at == reply.length;
            if (unit_random(&seed) % 4 == 0) { // the log was written, and its position was not
                FILE *file = fopen(position_path, "w");
                fwrite(&before, sizeof before, 1, file);
                fclose(file);
            }
        }
        log_splice_free(&splice);
        assert_true(file_read(path, &copied, &(Error){0}));
        assert_string_equal(copied.data, whole.data);
    }
}

static void feed(LogSplice *splice, const char *path, const char *reply) {
    AUTO_FREE char *position_path = text_format("%s.position", path);
    log_splice_begin(splice, path, position_path);
    assert_true(log_splice_feed(splice, reply, strlen(reply), &(Error){0}));
}

static void a_rotated_log_goes_on_and_a_complaint_is_not_copied(void **state) {
    AUTO_FREE char *path = text_format("%s/log", (char *)*state);
    LogSplice splice = {0};
    feed(&splice, path, "2024-01-01T00:00:00.000000001Z one\n");
    feed(&splice, path, "2024-01-01T00:00:00.000000002Z two\n");
    feed(&splice, path, "unable to retrieve container logs");
    assert_string_equal(buffer_text(&splice.remark), "unable to retrieve container logs");
    log_splice_free(&splice);
    AUTO_BUFFER Buffer copied = {0};
    assert_true(file_read(path, &copied, &(Error){0}));
    assert_string_equal(copied.data, "one\ntwo\n");
}

static void another_runs_log_can_be_refused(void **state) {
    static const char NEXT_RUN[] = "2024-01-01T00:00:09Z two\n";
    AUTO_FREE char *path = text_format("%s/runs", (char *)*state), *position_path = text_format("%s.position", path);
    LogSplice splice = {0};
    feed(&splice, path, "2024-01-01T00:00:01Z one\n");
    log_splice_begin(&splice, path, position_path);
    splice.needs_anchor = true;
    assert_false(log_splice_feed(&splice, NEXT_RUN, strlen(NEXT_RUN), &(Error){0}));
    feed(&splice, path, "2024-01-01T00:00:01Z one\n2024-01-01T00:00:02Z more\n");
    assert_false(splice.lost_anchor);
    log_splice_free(&splice);
    AUTO_BUFFER Buffer copied = {0};
    assert_true(file_read(path, &copied, &(Error){0}));
    assert_string_equal(copied.data, "one\nmore\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_runs_log_can_be_refused),
        cmocka_unit_test(any_breaks_and_crashes_give_each_byte_once),
        cmocka_unit_test(a_rotated_log_goes_on_and_a_complaint_is_not_copied),
    };
    return cmocka_run_group_tests(tests, unit_make_folder, unit_remove_folder);
}
