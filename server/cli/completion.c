// Shell completions.
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/subcommand.h"

// What a flag's value may be, separated by spaces; NULL if it has no fixed choices.
static char *choices_of(const Flag *flag) {
    return flag->value && strchr(flag->value, '|') ? text_replace(flag->value, "|", " ") : NULL;
}

static bool takes_files(const Subcommand *command) {
    return strstr(command->operands, "FILE");
}

static void bash_command(const Subcommand *command) {
    printf("    %s)\n        case $previous in\n", command->name);
    for (const Flag *const *each = command->flags; each && *each; each++) {
        const Flag *flag = *each;
        if (!flag->value)
            continue;
        AUTO_FREE char *choices = choices_of(flag);
        printf("        --%s", flag->name);
        if (flag->letter)
            printf(" | -%c", flag->letter);
        printf(") words='%s' ;;\n", choices ? choices : "");
    }
    printf("        *) if [[ $current == -* ]]; then words='--help");
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        printf(" --%s", (*flag)->name);
    printf("'; else words='%s'; fi ;;\n        esac ;;\n", command->words ? command->words : "");
}

// Where there are no words, `-o default` completes file names.
static void bash(void) {
    printf("_trimpot() {\n    local current=$2 previous=$3 words=\n    case ${COMP_WORDS[1]} in\n");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden)
            bash_command(*command);
    printf("    esac\n    ((COMP_CWORD > 1)) || words='");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden)
            printf("%s ", (*command)->name);
    printf("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
           "complete -o default -F _trimpot trimpot\n");
}

static void print_word(const char *before, const char *text) {
    AUTO_FREE char *quoted = text_shell_quote(text);
    printf("%s%s", before, quoted);
}

static void zsh_flag(const Flag *flag, const char *spelling) {
    AUTO_FREE char *choices = choices_of(flag);
    AUTO_FREE char *help = text_replace(flag->help, "]", "\\]");
    AUTO_FREE char *value = !flag->value                      ? text_copy("")
                            : choices                         ? text_format(":value:(%s)", choices)
                            : text_equal(flag->value, "FILE") ? text_copy(":file:_files")
                            : text_equal(flag->value, "DIR")  ? text_copy(":folder:_files -/")
                                                              : text_copy(":value: ");
    AUTO_FREE char *specification = text_format("*%s[%s]%s", spelling, help, value);
    print_word(" \\\n        ", specification);
}

static void zsh_command(const Subcommand *command) {
    printf("    %s) _arguments '--help[Show help]'", command->name);
    for (const Flag *const *flag = command->flags; flag && *flag; flag++) {
        AUTO_FREE char *spelling = text_format("--%s", (*flag)->name);
        zsh_flag(*flag, spelling);
        if ((*flag)->letter)
            zsh_flag(*flag, (char[]){'-', (*flag)->letter, 0});
    }
    if (command->words)
        printf(" '1:operand:(%s)'", command->words);
    printf(" '*:operand:%s' ;;\n", takes_files(command) ? "_files" : "()");
}

static void zsh(void) {
    printf("#compdef trimpot\n_trimpot() {\n    local -a names=(");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden) {
            AUTO_FREE char *entry = text_format("%s:%s", (*command)->name, (*command)->summary);
            print_word("\n        ", entry);
        }
    printf(")\n    if ((CURRENT == 2)); then _describe command names; return; fi\n"
           "    shift words\n    ((CURRENT--))\n    case $words[1] in\n");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden)
            zsh_command(*command);
    printf("    esac\n}\nif [[ $funcstack[1] == _trimpot ]]; then _trimpot; else compdef _trimpot trimpot; fi\n");
}

static void fish_command(const Subcommand *command) {
    AUTO_FREE char *start = text_format("complete -c trimpot -n '__fish_seen_subcommand_from %s'", command->name);
    printf("complete -c trimpot -n __fish_use_subcommand -a %s", command->name);
    print_word(" -d ", command->summary);
    printf("\n%s%s -a '%s'\n", start, takes_files(command) ? " -F" : "", command->words ? command->words : "");
    for (const Flag *const *each = command->flags; each && *each; each++) {
        const Flag *flag = *each;
        AUTO_FREE char *choices = choices_of(flag);
        printf("%s -l %s", start, flag->name);
        if (flag->letter)
            printf(" -s %c", flag->letter);
        if (flag->value)
            printf(text_equal(flag->value, "FILE") || text_equal(flag->value, "DIR") ? " -r -F" : " -x");
        if (choices)
            print_word(" -a ", choices);
        print_word(" -d ", flag->help);
        putchar('\n');
    }
}

static void fish(void) {
    puts("complete -c trimpot -f");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden)
            fish_command(*command);
}

static ExitStatus completion(const Arguments *arguments) {
    static void (*const printers[])(void) = {bash, zsh, fish};
    int shell = text_index(arguments->operands.items[0], (const char *[]){"bash", "zsh", "fish", NULL});
    if (shell < 0)
        return arguments_refuse(arguments, "there are no completions for \"%s\"", arguments->operands.items[0]);
    printers[shell]();
    return EXIT_OK;
}

const Subcommand completion_command = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .least = 1,
    .most = 1,
    .summary = "Print a shell's completions",
    .examples = "source <(trimpot completion bash)",
    .words = "bash zsh fish",
    .run = completion,
};
