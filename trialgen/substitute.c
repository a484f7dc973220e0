// Copies a job with values in place of its placeholders.
#include <string.h>

#include "base/text.h"
#include "trialgen/fields.h"
#include "trialgen/shell.h"
#include "trialgen/template.h"

typedef enum {
    AS_TEXT,
    AS_EXPANDED, // Kubernetes will expand $(NAME) here, which it must not find in a value
    AS_SCRIPT,   // likewise, and then a shell reads it
    AS_ROS_TEXT, // ROS's Fn::Sub will expand ${NAME} here, which it must not find in a value
} Insertion;

static json_t *substitute_value(Substitution *substitution, const json_t *value, const char *place);

static json_t *value_of(const Substitution *substitution, const char *placeholder, size_t length) {
    return placeholder[length - 1] == '}' ? json_object_getn(substitution->values, placeholder + 2, length - 3) : NULL;
}

static void report_unknown(const Substitution *substitution, const char *placeholder, size_t length,
                           const char *place) {
    if (placeholder[length - 1] != '}') {
        faults_error(substitution->faults, place, "the placeholder %.*s lacks its closing brace", (int)length,
                     placeholder);
        return;
    }
    if (substitution->faults->errors >= FAULTS_KEPT)
        return;
    AUTO_FREE char *unknown = text_slice(placeholder + 2, length - 3),
                   *hint = suggest_key(unknown, substitution->values);
    faults_error(substitution->faults, place, "${%s} is not declared%s", unknown, hint);
}

static void add_value(Script *out, const char *value, Insertion insertion) {
    size_t start = out->text.length;
    if (insertion == AS_SCRIPT)
        script_add_value(out, value);
    else
        buffer_add(&out->text, value);
    const char *added = buffer_text(&out->text) + start;
    bool for_ros = insertion == AS_ROS_TEXT;
    if (insertion == AS_TEXT || (!for_ros && !strstr(added, "$(") && !strstr(added, "$$")))
        return;
    AUTO_FREE char *escaped = for_ros ? text_replace(added, "${", "${!") : text_replace(added, "$", "$$");
    buffer_truncate(&out->text, start);
    buffer_add(&out->text, escaped);
}

static json_t *substitute_text(Substitution *substitution, const char *text, Insertion insertion, const char *place) {
    Script out = {0};
    size_t length;
    for (const char *start; (start = placeholder_find(text, &length)); text = start + length) {
        buffer_append(&out.text, text, start - text);
        const json_t *value = value_of(substitution, start, length);
        if (!value) {
            report_unknown(substitution, start, length, place);
        } else if (json_is_null(value)) {
            faults_error(substitution->faults, place,
                         "%.*s is conditional, so it can only be the value of a --flag= argument or of a variable, "
                         "which is left out when it is inactive",
                         (int)length, start);
        } else if (json_string_length(value) > substitution->room) {
            faults_error(substitution->faults, "", "with its values filled in, the job is over the size limit");
        } else {
            substitution->room -= json_string_length(value);
            add_value(&out, json_string_value(value), insertion);
        }
    }
    buffer_add(&out.text, text);
    json_t *result = json_string_nocheck(buffer_text(&out.text));
    buffer_free(&out.text);
    return result;
}

static bool is_inactive(const Substitution *substitution, const char *text) {
    size_t length;
    if (text && text_starts_with(text, UNQUOTED_MARK))
        text++;
    return text && placeholder_find(text, &length) == text && !text[length] &&
           json_is_null(value_of(substitution, text, length));
}

// `--flag="${...}"` and `"${...}"` without the quotes that Katib's shell removed; any other word as it is.
static char *without_quotes(const char *word) {
    size_t flag = *word == '-' ? strcspn(word, "= ") : 0, length;
    const char *value = word + flag + (flag && word[flag] == '=');
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (!closing || closing[1] || !placeholder_find(value, &length))
        return text_copy(word);
    return text_format("%.*s%.*s", (int)(value - word), word, (int)(closing - value - 1), value + 1);
}

static bool is_left_out(const Substitution *substitution, const char *word) {
    AUTO_FREE char *bare = word && *word == '-' ? without_quotes(word) : NULL;
    const char *equals = bare ? bare + strcspn(bare, "= ") : "";
    return *equals == '=' && is_inactive(substitution, equals + 1);
}

static json_t *substitute_words(Substitution *substitution, const json_t *words, bool unquote, const char *place) {
    json_t *copy = json_array(), *word;
    size_t i;
    json_array_foreach (words, i, word) {
        const char *text = json_string_value(word);
        if (is_left_out(substitution, text))
            continue;
        AUTO_FREE char *bare = text && unquote ? without_quotes(text) : text_copy(text);
        Place here = place_at(place, i);
        json_array_append_new(copy, bare ? substitute_text(substitution, bare, AS_EXPANDED, here.text)
                                         : substitute_value(substitution, word, here.text));
    }
    return copy;
}

static json_t *substitute_as(Substitution *substitution, const json_t *value, Insertion insertion, const char *place) {
    return json_is_string(value) ? substitute_text(substitution, json_string_value(value), insertion, place)
                                 : substitute_value(substitution, value, place);
}

// A list of {name, value}, or a mapping.
static json_t *substitute_variables(Substitution *substitution, const json_t *variables, const char *place) {
    json_t *copy = json_is_array(variables) ? json_array() : json_object(), *entry;
    size_t i;
    const char *name;
    json_object_foreach ((json_t *)variables, name, entry) {
        Place here = place_of(place, name);
        json_auto_t *key = substitute_text(substitution, name, AS_TEXT, here.text);
        if (!is_inactive(substitution, json_string_value(entry)))
            json_object_set_new(copy, json_string_value(key), substitute_value(substitution, entry, here.text));
    }
    json_array_foreach (variables, i, entry) {
        if (is_inactive(substitution, doc_text(entry, "value")))
            continue;
        json_t *variable = json_is_object(entry) ? json_object() : json_deep_copy(entry), *member;
        json_object_foreach (entry, name, member)
            json_object_set_new(variable, name,
                                substitute_as(substitution, member, text_equal(name, "value") ? AS_EXPANDED : AS_TEXT,
                                              place_of(place_at(place, i).text, name).text));
        json_array_append_new(copy, variable);
    }
    return copy;
}

// The argument of Fn::Sub: text, or a list of text and a mapping.
static json_t *substitute_ros_text(Substitution *substitution, const json_t *argument, const char *place) {
    if (!json_is_array(argument))
        return substitute_as(substitution, argument, AS_ROS_TEXT, place);
    json_t *copy = json_array();
    for (size_t i = 0; i < json_array_size(argument); i++)
        json_array_append_new(
            copy, substitute_as(substitution, json_array_get(argument, i), AS_ROS_TEXT, place_at(place, i).text));
    return copy;
}

typedef enum { SHELL_NONE, SHELL_QUOTES_ONLY, SHELL_NEEDED } ShellUse;

// How a container relied on Katib, which joined its words and gave them to `sh -c`. `script` receives them so joined.
static ShellUse shell_use(const Substitution *substitution, const json_t *container, Buffer *script) {
    static const char *const operators[] = {"&&", "||",  "|",  ";",    "&",    ">",   ">>", "<",
                                            "2>", "2>>", "1>", "2>&1", "1>&2", ">&2", NULL};
    const json_t *lists[] = {doc_get(container, "command"), doc_get(container, "args")};
    const char *program = json_string_value(json_array_get(lists[0], 0));
    if (!substitution->from_katib || (!lists[0] && !lists[1]) ||
        (substitution->container && !text_equal(doc_text(container, "name"), substitution->container)))
        return SHELL_NONE;
    bool needed = program && strpbrk(program, " \n");
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < json_array_size(lists[list]); i++) {
            const char *word = json_string_value(json_array_get(lists[list], i));
            if (!word || shell_runs_script(program, word))
                return SHELL_NONE;
            needed |= program && text_index(word, operators) >= 0;
            if (!is_left_out(substitution, word))
                buffer_format(script, "%s%s", script->length ? " " : "", word + text_starts_with(word, UNQUOTED_MARK));
        }
    return needed ? SHELL_NEEDED : SHELL_QUOTES_ONLY;
}

static json_t *substitute_object(Substitution *substitution, const json_t *object, const char *place) {
    AUTO_BUFFER Buffer script = {0};
    ShellUse shell = shell_use(substitution, object, &script);
    json_t *copy = json_object(), *member, *value;
    const char *key;
    json_object_foreach ((json_t *)object, key, member) {
        Place here = place_of(place, key);
        bool words = json_is_array(member) && (text_equal(key, "command") || text_equal(key, "args"));
        if (words && shell == SHELL_NEEDED && text_equal(key, "args"))
            continue;
        if (words && shell == SHELL_NEEDED)
            value = json_pack("[s, s, o]", "sh", "-c",
                              substitute_text(substitution, buffer_text(&script), AS_SCRIPT, here.text));
        else if (words)
            value = substitute_words(substitution, member, shell == SHELL_QUOTES_ONLY, here.text);
        else if (text_equal(key, "Fn::Sub"))
            value = substitute_ros_text(substitution, member, here.text);
        else if (scalars_are_variables(key) && (json_is_array(member) || json_is_object(member)))
            value = substitute_variables(substitution, member, here.text);
        else
            value = substitute_value(substitution, member, here.text);
        json_auto_t *name = substitute_text(substitution, key, AS_TEXT, here.text);
        if (json_object_get(copy, json_string_value(name)))
            faults_error(substitution->faults, here.text, "two keys become \"%s\"", json_string_value(name));
        json_object_set_new(copy, json_string_value(name), value);
    }
    return copy;
}

static json_t *substitute_value(Substitution *substitution, const json_t *value, const char *place) {
    if (json_is_string(value))
        return substitute_text(substitution, json_string_value(value), AS_TEXT, place);
    if (json_is_object(value))
        return substitute_object(substitution, value, place);
    if (!json_is_array(value))
        return json_deep_copy(value);
    json_t *copy = json_array();
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(copy, substitute_value(substitution, json_array_get(value, i), place_at(place, i).text));
    return copy;
}

json_t *substitute(Substitution *substitution, const json_t *job) {
    return substitute_value(substitution, job, "");
}
