#include "server/config/tokens.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static Tokens *open_with(const char *folder, const char *variable) {
    assert_int_equal(variable ? setenv("TRIMPOT_TOKEN", variable, 1) : unsetenv("TRIMPOT_TOKEN"), 0);
    Tokens *tokens = tokens_open(folder, &(Error){0});
    assert_non_null(tokens);
    return tokens;
}

static Role role_of(const Tokens *tokens, const char *token) {
    return tokens_identify(tokens, token)->role;
}

static char *read_private_file(const char *folder, const char *name) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    Buffer content = {0};
    assert_true(file_read(path, &content, &(Error){0}));
    return buffer_detach(&content);
}

static void test_tokens_keep_their_roles_across_restarts(void **state) {
    Tokens *tokens = open_with(*state, NULL);
    AUTO_FREE char *owner = read_private_file(*state, "token"), *reader = read_private_file(*state, "read-only-token");
    AUTO_FREE char *trial = tokens_for_trial(tokens, "ns", "t-1"),
                   *link = text_copy(tokens_alias(tokens_identify(tokens, reader)));
    tokens_free(tokens);
    tokens = open_with(*state, NULL);
    assert_int_equal(role_of(tokens, owner), ROLE_OWNER);
    assert_int_equal(role_of(tokens, reader), ROLE_READER);
    assert_int_equal(role_of(tokens, link), ROLE_READER);
    assert_int_equal(role_of(tokens, trial), ROLE_TRIAL);
    assert_int_equal(role_of(tokens, ""), ROLE_NONE);
    assert_true(tokens_names_trial(trial, "ns", "t-1"));
    assert_false(tokens_names_trial(trial, "ns", "t-"));
    assert_false(tokens_names_trial(trial, "other", "t-1"));
    tokens_free(tokens);
}

static void test_a_new_token_ends_the_old_one_and_its_links(void **state) {
    Tokens *tokens = open_with(*state, NULL);
    AUTO_FREE char *old = read_private_file(*state, "token"), *link = text_copy(tokens_alias(tokens_owner(tokens)));
    tokens_free(tokens);
    tokens = open_with(*state, "chosen\r\n");
    assert_int_equal(role_of(tokens, "chosen"), ROLE_OWNER);
    assert_int_equal(role_of(tokens, old), ROLE_NONE);
    assert_int_equal(role_of(tokens, link), ROLE_NONE);
    tokens_free(tokens);
}

static void test_any_change_spoils_a_token(void **state) {
    Tokens *tokens = open_with(NULL, NULL);
    json_auto_t *description = json_pack("{ss ss}", "name", "ada", "role", "editor");
    char *samples[] = {tokens_for_trial(tokens, "ns", "t"), tokens_for_attempt(tokens, "ns", "t", 12),
                       tokens_create(tokens, description, &(Error){0}), text_copy(tokens_alias(tokens_owner(tokens)))};
    assert_int_equal(tokens_attempt(samples[0]), 0);
    assert_int_equal(tokens_attempt(samples[1]), 12);
    assert_int_equal(role_of(tokens, samples[2]), ROLE_EDITOR);
    for (size_t i = 0; i < COUNT_OF(samples); free(samples[i++]))
        for (size_t at = strlen(samples[i]); at--;) {
            samples[i][at] ^= 1;
            assert_int_equal(role_of(tokens, samples[i]), ROLE_NONE);
            samples[i][at] ^= 1;
            AUTO_FREE char *start = text_slice(samples[i], at);
            assert_int_equal(role_of(tokens, start), ROLE_NONE);
        }
    tokens_free(tokens);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_tokens_keep_their_roles_across_restarts, unit_make_folder,
                                        unit_remove_folder),
        cmocka_unit_test_setup_teardown(test_a_new_token_ends_the_old_one_and_its_links, unit_make_folder,
                                        unit_remove_folder),
        cmocka_unit_test(test_any_change_spoils_a_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
