#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"

enum { LONGEST_NAME = 64 };

char *text_copy(const char *text) {
    return text ? text_slice(text, strlen(text)) : NULL;
}

char *text_slice(const char *text, size_t length) {
    char *slice = memcpy(memory_resize(NULL, length + 1, 1), text, length);
    slice[length] = '\0';
    return slice;
}

char *text_vformat(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    return text;
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void text_assign(char **slot, const char *text) {
    char *copy = text_copy(text);
    free(*slot);
    *slot = copy;
}

char *text_replace(const char *text, const char *part, const char *replacement) {
    Buffer result = {0};
    for (const char *found; *part && (found = strstr(text, part)); text = found + strlen(part)) {
        buffer_append(&result, text, found - text);
        buffer_add(&result, replacement);
    }
    buffer_add(&result, text);
    return buffer_detach(&result);
}

bool text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

int text_index(const char *text, const char *const *list) {
    for (int i = 0; list[i]; i++)
        if (text_equal(text, list[i]))
            return i;
    return -1;
}

// Levenshtein distance, ignoring case. `b` has at most LONGEST_NAME characters.
static size_t edit_distance(const char *a, const char *b) {
    size_t row[LONGEST_NAME + 1], length = strlen(b);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *text, const char *const *list) {
    size_t length = strlen(text), least = MAX(2, length / 2) + 1;
    const char *nearest = NULL;
    for (; *list && length <= LONGEST_NAME; list++) {
        size_t distance = edit_distance(*list, text);
        if (distance < least && distance < MAX(length, strlen(*list))) {
            least = distance;
            nearest = *list;
        }
    }
    return nearest;
}

char *text_join(const char *const *list, const char *separator) {
    Buffer joined = {0};
    for (size_t i = 0; list[i]; i++)
        buffer_format(&joined, "%s%s", i ? separator : "", list[i]);
    return buffer_detach(&joined);
}

char *text_shell_quote(const char *text) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./";
    if (*text && !text[strspn(text, plain)])
        return text_copy(text);
    AUTO_FREE char *escaped = text_replace(text, "'", "'\\''");
    return text_format("'%s'", escaped);
}
