#include "server/runners/record.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "server/runners/lines.h"
#include "tests/unit/unit.h"

static void any_text_survives_a_line(void **state) {
    static const char ALPHABET[] = "\\\n\r nr\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char value[12] = "";
        for (size_t i = 0, length = unit_random(&seed) % sizeof value; i < length; i++)
            value[i] = ALPHABET[unit_random(&seed) % strlen(ALPHABET)];
        AUTO_BUFFER Buffer text = {0};
        lines_add(&text, "key", value);
        assert_null(strchr(text.data, '\r'));
        char *cursor = text.data;
        Line line;
        assert_true(lines_next(&cursor, &line) && line_is(&line, "key"));
        assert_string_equal(line.value, value);
        assert_false(lines_next(&cursor, &line));
    }
}

static Record read_record(const char *folder) {
    Record record;
    assert_true(record_read(folder, &record, &(Error){0}));
    return record;
}

static void of_many_shims_one_claims_the_attempt(void **state) {
    enum { SHIMS = 16 };
    assert_false(read_record(*state).claimed);
    for (int i = 0; i < SHIMS; i++)
        if (fork() == 0)
            _exit(record_claim(*state) >= 0 ? 0 : errno);
    int winners = 0;
    for (int status; wait(&status) > 0; winners += status == 0)
        assert_true(status == 0 || WEXITSTATUS(status) == EEXIST);
    assert_int_equal(winners, 1);
    Record record = read_record(*state);
    assert_true(record.claimed && !record.shim && !record.outcome);
}

static void a_result_counts_only_when_it_is_whole(void **state) {
    AUTO_CLOSE int file = record_claim(*state);
    assert_true(record_finish(
        file, &(Record){.outcome = RECORD_FAILED, .replica = 2, .exit_code = 3, .message = "a\noutcome succeeded\n"}));
    Record record = read_record(*state);
    assert_true(record.outcome == RECORD_FAILED && record.replica == 2 && record.exit_code == 3);
    assert_string_equal(record.message, "a\noutcome succeeded\n");
    for (off_t length = lseek(file, 0, SEEK_END) - 1; length > 0; length--) {
        assert_int_equal(ftruncate(file, length), 0);
        record = read_record(*state);
        assert_true(record.claimed && !record.outcome);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_survives_a_line),
        cmocka_unit_test_setup_teardown(of_many_shims_one_claims_the_attempt, unit_make_folder, unit_remove_folder),
        cmocka_unit_test_setup_teardown(a_result_counts_only_when_it_is_whole, unit_make_folder, unit_remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
