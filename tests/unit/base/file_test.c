#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"

static int enter_folder(void **state) {
    return unit_make_folder(state) || chdir(*state);
}

static void assert_holds(const char *path, const char *expected) {
    AUTO_BUFFER Buffer content = {0};
    Error error;
    assert_true(file_read(path, &content, &error));
    assert_string_equal(buffer_text(&content), expected);
}

static void files_are_replaced_whole_private_and_read_within_a_limit(void **state) {
    Error error;
    assert_true(file_write_atomically("./file", "a long text", 11, &error));
    assert_true(file_write_atomically("./file", "short", 5, &error));
    assert_holds("file", "short");
    struct stat status;
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
    AUTO_BUFFER Buffer small = {.limit = 4};
    assert_false(file_read("file", &small, &error));
    assert_int_equal(error.code, ERROR_TOO_LARGE);
    buffer_free(&small);
    assert_false(file_read("absent", &small, &error));
    assert_int_equal(error.code, ERROR_NOT_FOUND);
    assert_contains(error.message, "absent");
}

static void trees_are_copied_and_removed_without_following_links(void **state) {
    Error error;
    assert_true(file_make_folders("from/deep/er", &error) && file_make_folders("outside", &error));
    assert_true(file_write_atomically("from/deep/er/file", "x", 1, &error));
    assert_true(file_write_atomically("outside/kept", "y", 1, &error));
    assert_int_equal(symlink("../outside", "from/link"), 0);
    assert_true(file_copy_tree("from", "to", &error));
    assert_holds("to/deep/er/file", "x");
    assert_true(file_remove_tree("from", &error) && file_remove_tree("to", &error));
    assert_true(file_remove_tree("from", &error));
    assert_int_not_equal(access("from", F_OK), 0);
    assert_holds("outside/kept", "y");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_replaced_whole_private_and_read_within_a_limit),
        cmocka_unit_test(trees_are_copied_and_removed_without_following_links),
    };
    return cmocka_run_group_tests(tests, enter_folder, unit_remove_folder);
}
