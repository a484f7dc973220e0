#include "trialgen/words.h"

#include <ctype.h>
#include <string.h>

#include "base/schema.h"
#include "base/text.h"
#include "trialgen/shell.h"

#define BLANKS " \t\n"

bool word_is_inactive(const json_t *values, const char *text) {
    size_t length;
    if (text && text_starts_with(text, UNQUOTED_MARK))
        text++;
    return text && placeholder_find(text, &length) == text && !text[length] &&
           json_is_null(placeholder_value(values, text, length));
}

// The length of the --name or -n that `text` starts with, or 0.
static size_t option_length(const char *text) {
    size_t dashes = strspn(text, "-");
    return dashes && isalpha((unsigned char)text[dashes]) ? strcspn(text, "=$" BLANKS) : 0;
}

bool word_is_option(const char *text) {
    return text && option_length(text) && !text[option_length(text)];
}

char *word_without_quotes(const char *text) {
    size_t flag = *text == '-' ? strcspn(text, "= ") : 0, length;
    const char *value = text + flag + (flag && text[flag] == '=');
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (!closing || closing[1] || !placeholder_find(value, &length))
        return text_copy(text);
    return text_format("%.*s%.*s", (int)(value - text), text, (int)(closing - value - 1), value + 1);
}

static bool is_inactive_value(const json_t *values, const char *text) {
    AUTO_FREE char *bare = word_without_quotes(text);
    return word_is_inactive(values, bare);
}

// --flag=${...}, a.b=${...}, --set=a.b=${...} or "--flag ${...}". A word that says more, such as a=1,b=${...}, is none.
static bool is_inactive_setting(const json_t *values, const char *text) {
    size_t option = option_length(text), gap = option ? strspn(text + option, " ") : 0;
    const char *key = text + (gap ? option + gap : 0), *value = key + strcspn(key, "$\"',;" BLANKS);
    return (value == key ? gap > 0 : value[-1] == '=') && is_inactive_value(values, value);
}

// Whether the option at `position` takes the a.b=VALUE after it, as --set does and Hydra's --multirun does not.
static bool takes_one_setting(const Words *words, size_t position) {
    const char *option = words->items[position].text;
    array_each (word, words)
        if (word != &words->items[position] && text_equal(word->text, option))
            return true;
    return text_index(option, CHOICES("--set", "--override", "--param", "--conf", "--env", "-D", "-P")) >= 0;
}

static void mark_left_out(Words *words, const json_t *values) {
    for (size_t i = 0; i < words->count; i++) {
        Word *word = &words->items[i];
        if (!word->text || (i > 0 && shell_runs_script(words->items[0].text, word[-1].text)))
            continue;
        bool after_option = i > 0 && word_is_option(word[-1].text);
        if (after_option && is_inactive_value(values, word->text)) {
            word->left_out = word[-1].left_out = true;
        } else if (is_inactive_setting(values, word->text)) {
            word->left_out = true;
            if (after_option && *word->text != '-' && takes_one_setting(words, i - 1))
                word[-1].left_out = true;
        }
    }
}

Words words_of(const json_t *container, const json_t *values) {
    Words words = {0};
    for (const char *const *list = CHOICES("command", "args"); *list; list++) {
        json_t *value;
        size_t i;
        json_array_foreach (json_object_get(container, *list), i, value) {
            const char *text = json_string_value(value);
            array_push(&words, {value, text ? text + text_starts_with(text, UNQUOTED_MARK) : NULL, *list, i});
        }
    }
    mark_left_out(&words, values);
    return words;
}

void words_free(Words *words) {
    array_free(words);
}

// No program has such a name: several words, NAME=VALUE, one that starts with ~ or $HOME, or one of the shell's own.
static bool only_a_shell_runs(const char *program) {
    size_t name = shell_name_length(program);
    return strpbrk(program, BLANKS) || (name && program[name] == '=') || text_starts_with(program, "~/") ||
           shell_starts_variable(program) ||
           text_index(program, CHOICES("cd", "exec", "export", "source", ".", "set", "ulimit", "umask", "eval")) >= 0;
}

// "--lr 0.1" is no use to a program as one argument.
static bool is_option_and_value(const char *text) {
    size_t option = option_length(text);
    return option && text[option] == ' ';
}

// `option` is the position of the shell's -c, which further options may follow.
static ShellUse own_shell_use(const Words *words, size_t option, size_t *script) {
    for (*script = option + 1; *script + 1 < words->count && *words->items[*script].text == '-';)
        ++*script;
    bool has_more = *script + 1 < words->count;
    return has_more && !script_reads_arguments(words->items[*script].text) ? SHELL_OWN_JOINED : SHELL_OWN;
}

ShellUse words_shell_use(const Words *words, size_t *script) {
    static const char *const operators[] = {"&&", "||",  "|",  ";",    "&",    ">",   ">>", "<",
                                            "2>", "2>>", "1>", "2>&1", "1>&2", ">&2", NULL};
    array_each (word, words)
        if (!word->text)
            return SHELL_NONE;
    if (!words->count || !text_equal(words->items[0].list, "command")) // the image's entry point is not known
        return SHELL_NONE;
    const char *program = words->items[0].text;
    bool needed = only_a_shell_runs(program);
    for (size_t i = 1; i < words->count; i++) {
        const char *text = words->items[i].text;
        if (shell_runs_script(program, text))
            return own_shell_use(words, i, script);
        needed |= text_index(text, operators) >= 0 || is_option_and_value(text);
    }
    return needed ? SHELL_NEEDED : SHELL_NONE;
}
