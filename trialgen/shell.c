#include "trialgen/shell.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

// Follows which `quote` is open. Returns how many characters this one takes along, itself included.
static size_t pass_character(char character, char *quote) {
    if (character == '\\' && *quote != '\'')
        return 2;
    if (character == *quote)
        *quote = 0;
    else if (!*quote && (character == '\'' || character == '"'))
        *quote = character;
    return 1;
}

static void scan(Script *script) {
    while (script->scanned < script->text.length)
        script->scanned += pass_character(script->text.data[script->scanned], &script->quote);
}

size_t shell_name_length(const char *text) {
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

bool shell_starts_variable(const char *text) {
    if (!text_starts_with(text, "${"))
        return *text == '$' && shell_name_length(text + 1);
    size_t length = shell_name_length(text + 2);
    const char *rest = text + 2 + length + (text[2 + length] == ':');
    return length && *rest && strchr("}-=?+%#", *rest);
}

bool script_reads_arguments(const char *text) {
    char quote = 0;
    for (size_t at = 0, length = strlen(text); at < length; at += pass_character(text[at], &quote)) {
        // An apostrophe in a comment opens no quote.
        if (!quote && text[at] == '#' && (!at || isspace((unsigned char)text[at - 1])))
            at += strcspn(text + at, "\n") - 1;
        const char *name = text + at + 1 + (text[at + 1] == '{');
        if (quote != '\'' && text[at] == '$' && *name && strchr("0123456789@*#", *name))
            return true;
    }
    return strstr(text, "getopts ");
}

void script_add_value(Script *script, const char *value) {
    scan(script);
    if (!script->quote) {
        AUTO_FREE char *quoted = text_shell_quote(value);
        buffer_add(&script->text, quoted);
        return;
    }
    for (; *value; value++) {
        if (script->quote == '\'' && *value == '\'')
            buffer_add(&script->text, "'\\'");
        else if (script->quote == '"' && strchr("\"\\$`", *value))
            buffer_add_char(&script->text, '\\');
        buffer_add_char(&script->text, *value);
    }
}

bool shell_runs_script(const char *program, const char *option) {
    static const char *const shells[] = {"sh", "bash", "dash", "ash", "zsh", NULL};
    if (!program || !option)
        return false;
    const char *slash = strrchr(program, '/');
    return text_index(slash ? slash + 1 : program, shells) >= 0 && option[0] == '-' && option[1] != '-' &&
           strchr(option, 'c');
}
