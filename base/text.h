// C strings. A returned `char *` is the caller's to free.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

// NULL gives NULL.
char *text_copy(const char *text);
char *text_slice(const char *text, size_t length);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *text_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *text_vformat(const char *format, va_list arguments);
// Frees *slot and puts a copy of `text`, which may be NULL, in its place.
void text_assign(char **slot, const char *text);
char *text_replace(const char *text, const char *part, const char *replacement);

// NULL equals only NULL.
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// The position of `text` in a NULL-terminated list, or -1.
int text_index(const char *text, const char *const *list);
// The entry of a NULL-terminated list that `text` is most likely a misspelling of, or NULL.
const char *text_nearest(const char *text, const char *const *list);
char *text_join(const char *const *list, const char *separator);

// One word for a POSIX shell, quoted only if it has to be.
char *text_shell_quote(const char *text);
