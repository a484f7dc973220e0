#include "server/runners/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void lines_add(Buffer *text, const char *key, const char *value) {
    if (!value)
        return;
    buffer_add(text, key);
    buffer_add_char(text, ' ');
    for (;; value++) {
        size_t plain = strcspn(value, "\\\n\r"); // sbatch refuses a script that holds CRLF
        buffer_append(text, value, plain);
        if (!*(value += plain))
            break;
        buffer_add(text, *value == '\n' ? "\\n" : *value == '\r' ? "\\r" : "\\\\");
    }
    buffer_add_char(text, '\n');
}

void lines_add_number(Buffer *text, const char *key, int64_t value) {
    buffer_format(text, "%s %" PRId64 "\n", key, value);
}

bool lines_next(char **cursor, Line *line) {
    char *start = *cursor, *end = start ? strchr(start, '\n') : NULL;
    if (!end)
        return false;
    *end = '\0';
    *cursor = end + 1;
    line->key = strsep(&start, " ");
    char *out = line->value = start ? start : end;
    for (const char *in = out; *in; in++) {
        bool escaped = *in == '\\' && in[1];
        in += escaped;
        *out++ = escaped && *in == 'n' ? '\n' : escaped && *in == 'r' ? '\r' : *in;
    }
    *out = '\0';
    return true;
}

bool line_is(const Line *line, const char *key) {
    return strcmp(line->key, key) == 0;
}

int64_t line_number(const Line *line) {
    return strtoll(line->value, NULL, 10);
}
