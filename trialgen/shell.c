#include "trialgen/shell.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static void scan(Script *script) {
    for (; script->scanned < script->text.length; script->scanned++) {
        char character = script->text.data[script->scanned];
        if (character == '\\' && script->quote != '\'')
            script->scanned++;
        else if (character == script->quote)
            script->quote = 0;
        else if (!script->quote && (character == '\'' || character == '"'))
            script->quote = character;
    }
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
