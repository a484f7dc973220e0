// A sweep's command, with its macros expanded as W&B's agent does. What a template cannot say, a line of sh does first.
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/sweep/conversion.h"

#define JSON_FILE "sweep-parameters.json"
#define VARIABLE_MACRO "${envvar:"

static const struct {
    const char *macro, *prefix;
    bool two_words, switches;
} argument_macros[] = {
    {"${args}", "--"},
    {"${args_no_boolean_flags}", "--", .switches = true},
    {"${args_no_equals}", "--", .two_words = true},
    {"${args_no_hyphens}", ""},
    {"${args_append_hydra}", "+"},
    {"${args_override_hydra}", "++"},
};

typedef struct {
    Conversion *conversion;
    const json_t *templates;
    json_t *words;
    Buffer rewrites; // branches of the script's `case`
    bool wants_file;
    bool expanded[COUNT_OF(argument_macros) + 1]; // the last is for JSON
} Expansion;

Notation command_notation(const json_t *command) {
    json_t *word;
    size_t i;
    json_array_foreach (command, i, word)
        if (text_index(json_string_value(word), CHOICES("${args_json}", "${args_json_file}")) >= 0)
            return NOTATION_JSON;
    return NOTATION_PYTHON;
}

static json_t *mapping_of(const json_t *templates, Notation notation) {
    AUTO_BUFFER Buffer text = {0};
    notation_write_templates(&text, templates, notation);
    return doc_string(buffer_text(&text));
}

static void add_arguments(Expansion *expansion, size_t macro) {
    const Conversion *conversion = expansion->conversion;
    const char *name, *prefix = argument_macros[macro].prefix;
    json_t *template;
    json_object_foreach ((json_t *)expansion->templates, name, template) {
        json_auto_t *value = json_is_object(template) ? mapping_of(template, conversion->notation)
                                                      : json_sprintf("${trialParameters.%s}", name);
        if (argument_macros[macro].two_words) {
            json_array_append_new(expansion->words, json_sprintf("%s%s", prefix, name));
            json_array_append(expansion->words, value);
        } else {
            json_array_append_new(expansion->words, json_sprintf("%s%s=%s", prefix, name, json_string_value(value)));
        }
    }
    if (conversion->notation == NOTATION_JSON && conversion->has_literals)
        faults_warning(conversion->faults, "command",
                       "also asks for JSON, so %s spells values as JSON does, such as true",
                       argument_macros[macro].macro);
}

// Text that a template takes as it is, even where it looks like $(VARIABLE).
static json_t *unexpanded(const char *text) {
    AUTO_FREE char *escaped = text_replace(text, "$(", "$$(");
    return doc_string(escaped);
}

// Has the script put the shell word `replacement`, or nothing if that is NULL, in the place of the argument `word`.
static void add_rewrite(Expansion *expansion, const char *word, const char *replacement) {
    AUTO_FREE char *pattern = text_shell_quote(word);
    buffer_format(&expansion->rewrites, "  %s) %s%s ;;\n", pattern, replacement ? "set -- \"$@\" " : ":",
                  replacement ?: "");
}

static void add_quoted(Buffer *out, const char *text, size_t length) {
    AUTO_FREE char *part = text_slice(text, length);
    AUTO_FREE char *quoted = text_shell_quote(part);
    buffer_format(out, "%s", length ? quoted : "");
}

static void add_plain_word(Expansion *expansion, const char *word, const char *field) {
    AUTO_BUFFER Buffer replacement = {0};
    const char *rest = word;
    for (const char *start = strstr(word, "${"); start; start = strstr(start + 1, "${")) {
        const char *name = start + (text_starts_with(start, VARIABLE_MACRO) ? strlen(VARIABLE_MACRO) : 0);
        size_t length = 0;
        while (isalpha((unsigned char)name[length]) || name[length] == '_' ||
               (length && isdigit((unsigned char)name[length])))
            length++;
        if (!length || name[length] != '}') {
            faults_warning(expansion->conversion->faults, field,
                           "\"%.100s\" holds no macro that W&B expands, and is passed on as it is", word);
            continue;
        }
        add_quoted(&replacement, rest, start - rest);
        buffer_format(&replacement, "\"${%.*s?}\"", (int)length, name);
        rest = name + length + 1;
    }
    if (rest != word) {
        add_quoted(&replacement, rest, strlen(rest));
        add_rewrite(expansion, word, buffer_text(&replacement));
    }
    json_array_append_new(expansion->words, unexpanded(word));
}

// --name=True becomes --name, and --name=False goes.
static void add_switches(Expansion *expansion) {
    bool python = expansion->conversion->notation == NOTATION_PYTHON;
    json_t *name;
    size_t i;
    json_array_foreach (expansion->conversion->switches, i, name) {
        AUTO_FREE char *on = text_format("--%s=%s", json_string_value(name), python ? "True" : "true");
        AUTO_FREE char *off = text_format("--%s=%s", json_string_value(name), python ? "False" : "false");
        add_rewrite(expansion, on, "\"${word%=*}\"");
        add_rewrite(expansion, off, NULL);
    }
}

// Each macro multiplies the command by the number of parameters, so repeats are refused.
static bool is_first_use(Expansion *expansion, size_t macro, const char *field) {
    if (expansion->expanded[macro])
        faults_error(expansion->conversion->faults, field, "passes the parameters in the same form a second time");
    bool first = !expansion->expanded[macro];
    expansion->expanded[macro] = true;
    return first;
}

static void add_word(Expansion *expansion, const char *word, const char *program, const char *field) {
    Faults *faults = expansion->conversion->faults;
    json_t *words = expansion->words;
    for (size_t i = 0; i < COUNT_OF(argument_macros); i++)
        if (text_equal(word, argument_macros[i].macro)) {
            if (is_first_use(expansion, i, field))
                add_arguments(expansion, i);
            if (argument_macros[i].switches && !faults->errors)
                add_switches(expansion);
            return;
        }
    if (text_equal(word, "${args_json}")) {
        if (is_first_use(expansion, COUNT_OF(argument_macros), field))
            json_array_append_new(words, mapping_of(expansion->templates, NOTATION_JSON));
    } else if (text_equal(word, "${args_json_file}")) {
        json_array_append_new(words, json_string("$(TRIMPOT_TRIAL_DIR)/" JSON_FILE));
        expansion->wants_file = true;
    } else if (text_equal(word, "${env}")) {
        json_array_append_new(words, json_string("/usr/bin/env"));
    } else if (text_equal(word, "${interpreter}")) {
        json_array_append_new(words, json_string("python3"));
    } else if (text_equal(word, "${program}") && !program) {
        faults_error(faults, field, "is ${program}, but the sweep names no program");
    } else {
        add_plain_word(expansion, text_equal(word, "${program}") ? program : word, field);
    }
}

static json_t *with_script(const Expansion *expansion) {
    AUTO_BUFFER Buffer script = {0};
    if (expansion->wants_file)
        buffer_format(&script, "printf %%s \"$1\" >\"$TRIMPOT_TRIAL_DIR/" JSON_FILE "\" || exit\nshift\n");
    if (expansion->rewrites.length)
        buffer_format(&script,
                      "for word; do\n  shift\n  case $word in\n%s  *) set -- \"$@\" \"$word\" ;;\n  esac\ndone\n",
                      buffer_text(&expansion->rewrites));
    buffer_format(&script, "exec \"$@\"\n");
    json_t *words = json_pack("[s, s, o, s, o*]", "sh", "-c", unexpanded(buffer_text(&script)), "sh",
                              expansion->wants_file ? mapping_of(expansion->templates, NOTATION_JSON) : NULL);
    json_array_extend(words, expansion->words);
    return words;
}

json_t *command_convert(Conversion *conversion, const json_t *command, const char *program, const json_t *templates) {
    json_auto_t *words = json_array(), *usual = json_pack("[s, s, s]", "${interpreter}", "${program}", "${args}");
    Expansion expansion = {conversion, templates, words};
    const json_t *written = json_array_size(command) ? command : usual;
    json_t *word;
    size_t i;
    json_array_foreach (written, i, word) {
        AUTO_FREE char *field = text_format("command[%zu]", i);
        bool only_finds_python = text_equal(json_string_value(word), "${env}") &&
                                 text_equal(json_string_value(json_array_get(written, i + 1)), "${interpreter}");
        if (!json_is_string(word))
            faults_error(conversion->faults, field, "must be text or a number");
        else if (!only_finds_python)
            add_word(&expansion, json_string_value(word), program, field);
    }
    json_t *whole = expansion.wants_file || expansion.rewrites.length ? with_script(&expansion) : json_incref(words);
    buffer_free(&expansion.rewrites);
    return whole;
}
