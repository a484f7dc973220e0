// A container's `command` and `args` as one list of words: which of them go with an inactive parameter, and whether
// they were written for the shell that Katib gives them to. Private to this folder.
#pragma once

#include "trialgen/template.h"

typedef struct {
    const json_t *value;
    const char *text; // without UNQUOTED_MARK; NULL if the value is not text
    const char *list; // command or args
    size_t index;
    bool left_out;
} Word;

typedef ARRAY(Word) Words;

// The words borrow from `container`. `values` is as in a Substitution.
Words words_of(const json_t *container, const json_t *values);
void words_free(Words *words);
#define AUTO_WORDS __attribute__((cleanup(words_free)))

// Whether `text` is one placeholder, of a parameter that is inactive.
bool word_is_inactive(const json_t *values, const char *text);
// Whether it is --name or -n, with no value of its own.
bool word_is_option(const char *text);
// `--flag="${...}"` and `"${...}"` without the quotes that Katib's shell removed; any other word as it is.
char *word_without_quotes(const char *text);

typedef enum {
    SHELL_NONE,       // they are a program and its arguments
    SHELL_NEEDED,     // only a shell can make sense of them, joined
    SHELL_OWN,        // they start a shell on a script, whose arguments any further words are
    SHELL_OWN_JOINED, // the same, but the script would never see further words unless they were joined to it
} ShellUse;

// `script` receives the position of the script, for the last two.
ShellUse words_shell_use(const Words *words, size_t *script);
