#include "server/views/shared_error.h"

#include <ctype.h>

#include "base/text.h"

enum { MOST_TRIALS = 1000, FEWEST = 3, LONGEST_QUOTE = 300 };
#define LOG_OPENING ". Last log lines:\n"

static bool names_an_error(const char *line) {
    static const char *const words[] = {"error", "exception", "fatal",  "fail",      "killed",  "memory",
                                        "abort", "fault",     "denied", "not found", "no such", "panic"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(line, words[i]))
            return true;
    return false;
}

// The last line that names an error, else the message's own words. NULL if those say no more than that it failed.
static char *error_of(const char *message) {
    const char *log = strstr(message, LOG_OPENING), *text = log ? log + strlen(LOG_OPENING) : message;
    char *found = NULL;
    for (const char *line = text, *end; (log || strchr(text, '\n')) && *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        AUTO_FREE char *copy = text_slice(line, end - line);
        if (names_an_error(copy))
            text_assign(&found, copy + strspn(copy, " \t"));
    }
    if (found)
        return found;
    AUTO_FREE char *opening = text_slice(message, log ? (size_t)(log - message) : strcspn(message, "\n"));
    return text_ends_with(opening, "code 1") ? NULL : TAKE(opening);
}

// Sizes, addresses and times differ between two cases of one error.
static char *without_numbers(const char *text) {
    Buffer plain = {0};
    for (const char *at = text; *at;)
        if (isdigit((unsigned char)*at))
            at += strspn(at, "0123456789abcdefx.,");
        else
            buffer_add_char(&plain, *at++);
    return buffer_detach(&plain);
}

char *shared_error_describe(Store *store, const Subject *subject) {
    json_auto_t *counts = json_object();
    AUTO_FREE char *commonest = NULL, *example = NULL;
    long long failed = 0, most = 0;
    AUTO_ROWS Rows rows = store_latest_failures(store, subject->row->id, subject->row->revision, MOST_TRIALS);
    for (TrialRow row = {0}; rows_next(&rows, &row); failed++) {
        AUTO_FREE char *error = row.message ? error_of(row.message) : NULL;
        if (!error)
            continue;
        AUTO_FREE char *key = without_numbers(error);
        long long count = json_integer_value(json_object_get(counts, key)) + 1;
        json_object_set_new_nocheck(counts, key, json_integer(count));
        if (count > most) {
            most = count;
            text_assign(&commonest, error);
            text_assign(&example, row.name);
        }
    }
    if (most < FEWEST || 2 * most <= failed)
        return NULL;
    return text_format("%lld of %lld failed trials have the same error: %.*s (`trimpot logs %s` shows one).", most,
                       failed, LONGEST_QUOTE, commonest, example);
}
