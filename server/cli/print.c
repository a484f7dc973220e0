#include "server/cli/print.h"

#include <stdio.h>

#include "base/text.h"
#include "base/yaml.h"

char *print_safe_text(const char *text) {
    json_auto_t *valid = doc_string(text);
    Buffer safe = {0};
    for (const unsigned char *at = (const unsigned char *)json_string_value(valid); at && *at; at++) {
        if (at[0] == 0xc2 && at[1] < 0xa0) // U+0080 to U+009F are controls too
            buffer_format(&safe, "\\x%02x", *++at);
        else if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
            buffer_format(&safe, "\\x%02x", *at);
        else
            buffer_add_char(&safe, *at == '\t' ? ' ' : (char)*at);
    }
    return buffer_detach(&safe);
}

char *print_safe_line(const char *text) {
    AUTO_FREE char *safe = print_safe_text(text);
    return text_replace(safe, "\n", " ");
}

__attribute__((format(printf, 2, 0))) static void print_to(FILE *stream, const char *format, va_list arguments) {
    AUTO_FREE char *text = text_vformat(format, arguments);
    AUTO_FREE char *safe = print_safe_text(text);
    fprintf(stream, "%s\n", safe);
}

void print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_to(stdout, format, arguments);
    va_end(arguments);
}

void print_note(const char *format, ...) {
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    print_to(stderr, format, arguments);
    va_end(arguments);
}

ExitStatus print_failure(const Error *error) {
    print_note("trimpot: %s%s%s", error->field, *error->field ? ": " : "", error->message);
    bool bad_input = error->code == ERROR_MALFORMED || error->code == ERROR_INVALID || error->code == ERROR_TOO_LARGE;
    return bad_input ? EXIT_USAGE : EXIT_FAILED;
}

void print_faults(const char *file, const Faults *faults) {
    array_each (fault, &faults->list) {
        AUTO_FREE char *place = fault->line ? text_format("%s:%d", file, fault->line) : text_copy(file);
        print_note("%s: %s%s%s%s", place, fault->warning ? "warning: " : "", fault->field, *fault->field ? ": " : "",
                   fault->message);
    }
    if (faults->errors > FAULTS_KEPT)
        print_note("%s: and %zu more errors", file, faults->errors - FAULTS_KEPT);
}

void print_document(const json_t *document, const char *format) {
    AUTO_BUFFER Buffer out = {0};
    if (text_equal(format, "yaml")) {
        doc_write_yaml(&out, document);
    } else {
        doc_write_json(&out, document, 2);
        buffer_add_char(&out, '\n');
    }
    fputs(buffer_text(&out), stdout);
}
