// Copies a job with values in place of its placeholders.
#include <string.h>

#include "base/text.h"
#include "trialgen/fields.h"
#include "trialgen/shell.h"
#include "trialgen/words.h"

typedef enum {
    AS_TEXT,
    AS_EXPANDED, // Kubernetes will expand $(NAME) here, which it must not find in a value
    AS_SCRIPT,   // likewise, and then a shell reads it
    AS_ROS_TEXT, // ROS's Fn::Sub will expand ${NAME} here, which it must not find in a value
} Insertion;

static json_t *substitute_value(Substitution *substitution, const json_t *value, const char *place);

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

static void add_text(Substitution *substitution, Script *out, const char *text, Insertion insertion,
                     const char *place) {
    size_t length;
    for (const char *start; (start = placeholder_find(text, &length)); text = start + length) {
        buffer_append(&out->text, text, start - text);
        const json_t *value = placeholder_value(substitution->values, start, length);
        if (!value) {
            report_unknown(substitution, start, length, place);
        } else if (json_is_null(value)) {
            faults_error(
                substitution->faults, place,
                "%.*s is conditional, so it can only be the whole value of a variable, or of an argument of its own "
                "such as --flag=VALUE, --flag VALUE or name=VALUE, which is left out when it is inactive",
                (int)length, start);
        } else if (json_string_length(value) > substitution->room) {
            faults_error(substitution->faults, "", "with its values filled in, the job is over the size limit");
        } else {
            substitution->room -= json_string_length(value);
            add_value(out, json_string_value(value), insertion);
        }
    }
    buffer_add(&out->text, text);
}

static json_t *finish_text(Script *out) {
    json_t *result = json_string_nocheck(buffer_text(&out->text));
    buffer_free(&out->text);
    return result;
}

static json_t *substitute_text(Substitution *substitution, const char *text, Insertion insertion, const char *place) {
    Script out = {0};
    add_text(substitution, &out, text, insertion, place);
    return finish_text(&out);
}

// The words from `first` on as one script. Values are quoted, except in a first word that is the user's `own` script.
static json_t *join_words(Substitution *substitution, const Words *words, size_t first, bool own, const char *place) {
    Script out = {0};
    for (size_t i = first; i < words->count; i++) {
        const Word *word = &words->items[i];
        if (word->left_out)
            continue;
        // A script in a YAML block ends in a line break, after which the next word would be a command.
        while (own && i == first + 1 && text_ends_with(buffer_text(&out.text), "\n"))
            buffer_truncate(&out.text, out.text.length - 1);
        buffer_add(&out.text, out.text.length ? " " : "");
        add_text(substitution, &out, word->text, own && i == first ? AS_EXPANDED : AS_SCRIPT,
                 place_at(place_of(place, word->list).text, word->index).text);
    }
    return finish_text(&out);
}

// {command, args} of a container. Katib joined the primary one's words and gave them to `sh -c`.
static json_t *substitute_words(Substitution *substitution, const json_t *container, const char *place) {
    AUTO_WORDS Words words = words_of(container, substitution->values);
    bool had_shell = substitution->from_katib &&
                     (!substitution->container || text_equal(doc_text(container, "name"), substitution->container));
    size_t script = 0;
    ShellUse use = had_shell ? words_shell_use(&words, &script) : SHELL_OWN;
    if (use == SHELL_NEEDED)
        return json_pack("{s:[s, s, o]}", "command", "sh", "-c", join_words(substitution, &words, 0, false, place));
    json_t *lists = json_pack("{s:[], s:[]}", "command", "args");
    for (size_t i = 0; i < words.count; i++) {
        const Word *word = &words.items[i];
        json_t *list = json_object_get(lists, word->list);
        if (use == SHELL_OWN_JOINED && i == script) {
            json_array_append_new(list, join_words(substitution, &words, i, true, place));
            break;
        }
        if (word->left_out)
            continue;
        const char *text = json_string_value(word->value);
        AUTO_FREE char *bare = text && use == SHELL_NONE ? word_without_quotes(text) : text_copy(text);
        Place here = place_at(place_of(place, word->list).text, word->index);
        json_array_append_new(list, bare ? substitute_text(substitution, bare, AS_EXPANDED, here.text)
                                         : substitute_value(substitution, word->value, here.text));
    }
    return lists;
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
        if (!word_is_inactive(substitution->values, json_string_value(entry)))
            json_object_set_new(copy, json_string_value(key), substitute_value(substitution, entry, here.text));
    }
    json_array_foreach (variables, i, entry) {
        if (word_is_inactive(substitution->values, doc_text(entry, "value")))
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

static json_t *substitute_object(Substitution *substitution, const json_t *object, const char *place) {
    bool has_words =
        json_is_array(json_object_get(object, "command")) || json_is_array(json_object_get(object, "args"));
    json_auto_t *lists = has_words ? substitute_words(substitution, object, place) : NULL;
    json_t *copy = json_object(), *member, *value;
    const char *key;
    json_object_foreach ((json_t *)object, key, member) {
        Place here = place_of(place, key);
        if (json_is_array(member) && (text_equal(key, "command") || text_equal(key, "args")))
            value = json_incref(json_object_get(lists, key)); // NULL, and so left out, for args that joined the command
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
