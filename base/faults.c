#include "base/faults.h"

#include "base/text.h"

static void add(Faults *faults, bool warning, const char *field, const char *message, int line) {
    array_each (fault, &faults->list)
        if (fault->warning == warning && text_equal(fault->field, field) && text_equal(fault->message, message))
            return;
    size_t *count = warning ? &faults->warnings : &faults->errors;
    if (++*count <= FAULTS_KEPT)
        array_push(&faults->list, {text_copy(field), text_copy(message), line, warning});
}

void faults_error(Faults *faults, const char *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    add(faults, false, field, message, 0);
}

void faults_warning(Faults *faults, const char *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    add(faults, true, field, message, 0);
}

void faults_merge(Faults *faults, const char *prefix, const Faults *part) {
    array_each (fault, &part->list) {
        bool dotted = *prefix && *fault->field && *fault->field != '[';
        AUTO_FREE char *field = text_format("%s%s%s", prefix, dotted ? "." : "", fault->field);
        add(faults, fault->warning, field, fault->message, fault->line);
    }
}

bool faults_pass(const Faults *faults, Error *error) {
    array_each (fault, &faults->list)
        if (!fault->warning) {
            error_fill(error, ERROR_INVALID, fault->field, "%s", fault->message);
            error->line = fault->line;
            return false;
        }
    return true;
}

void faults_free(Faults *faults) {
    array_each (fault, &faults->list) {
        free(fault->field);
        free(fault->message);
    }
    free(faults->list.items);
    *faults = (Faults){0};
}
