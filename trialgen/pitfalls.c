#include "trialgen/pitfalls.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "trialgen/fields.h"
#include "trialgen/shell.h"
#include "trialgen/words.h"

#define BLANKS " \t\n"
#define RESHAPED "'\"\\$`*?;&|<>()" BLANKS // what a shell does not pass on as it is

typedef struct {
    bool from_katib;
    const char *container; // as in a Substitution
    char *job_text;        // as JSON, to search for placeholders
    json_t *inactive;      // the placeholders' values with every conditional parameter inactive
    json_t *reshaped;      // the same with, where a list has one, a value that a shell would split, drop or change
    Faults *faults;
} Review;

static bool is_unused_parameter(const Review *review, const char *name, size_t length) {
    AUTO_FREE char *placeholder = text_format("${trialParameters.%.*s}", (int)length, name);
    return placeholder_value(review->inactive, placeholder, strlen(placeholder)) &&
           !strstr(review->job_text, placeholder);
}

// `start` is at $ or {. Returns the placeholder that the text there was probably meant to be, or NULL.
static char *meant_placeholder(const Review *review, const char *start, size_t *length) {
    const char *stem = start + 1 + strspn(start + 1, "{(");
    stem += stem[-1] == '$' ? 0 : strspn(stem, " ");
    size_t stem_length = strspn(stem, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-");
    bool dotted = stem[stem_length] == '.', braced = text_starts_with(start, "${");
    const char *name = dotted ? stem + stem_length + 1 : stem;
    size_t name_length = strcspn(name, "{}()\"'/," BLANKS);
    const char *end = name + name_length + strspn(name + name_length, " ");
    *length = (strspn(end, "})") ? end + strspn(end, "})") : name + name_length) - start;
    AUTO_FREE char *written = text_slice(stem, stem_length);
    // Other braces belong to scripts and to other tools' templates, so there only the very word is suspect.
    const char *nearest = text_nearest(written, CHOICES("trialParameters", "trialSpec"));
    if (dotted && nearest && (braced ? tolower((unsigned char)*stem) == 't' : strcasecmp(written, nearest) == 0))
        return text_format("${%s.%.*s}", nearest, (int)name_length, name);
    if (braced && *end == '}' && is_unused_parameter(review, name, name_length))
        return text_format("${trialParameters.%.*s}", (int)name_length, name);
    return NULL;
}

static void check_spelling(const Review *review, const char *text, const char *place) {
    for (size_t length; review->faults->warnings < FAULTS_KEPT && *(text += strcspn(text, "${"));) {
        if (text_starts_with(text, "${trialParameters.") || text_starts_with(text, "${trialSpec.")) {
            placeholder_find(text, &length);
            text += length;
            continue;
        }
        size_t run = strspn(text, "$");
        if (run > 1) { // only the last can start a placeholder
            text += run - 1;
            continue;
        }
        enum { LONGEST = 200 };
        AUTO_FREE char *part = text_slice(text, strnlen(text, LONGEST));
        AUTO_FREE char *meant = meant_placeholder(review, part, &length);
        if (meant)
            faults_warning(review->faults, place, "%.*s is no placeholder, and stays as it is; did you mean %s?",
                           (int)length, text, meant);
        text += meant ? length : text_starts_with(text, "${") ? 2 : 1;
    }
}

// Kubernetes fills in $(NAME) itself, whereas $(nproc) is a command for a shell.
static size_t variable_reference_length(const char *text, const json_t *container) {
    size_t length = text_starts_with(text, "$(") ? shell_name_length(text + 2) : 0, i;
    if (!length || text[2 + length] != ')')
        return 0;
    AUTO_FREE char *name = text_slice(text + 2, length);
    json_t *variable;
    json_array_foreach (doc_get(container, "env"), i, variable)
        if (text_equal(doc_text(variable, "name"), name))
            return length + 3;
    return strpbrk(name, "abcdefghijklmnopqrstuvwxyz") ? 0 : length + 3;
}

// What Katib's shell did to a word that is passed on here as it is; NULL if nothing.
static const char *shell_effect(const char *text, const json_t *container, bool quoted) {
    if (!*text)
        return "dropped this empty word";
    if (!quoted && *text == '~')
        return "replaced ~ with the home folder";
    if (!quoted && *text == '#')
        return "took this for the start of a comment";
    for (size_t length; *text; text += length) {
        if (*text == '$' &&
            (placeholder_find(text, &length) == text || (length = variable_reference_length(text, container)) > 0))
            continue;
        length = 1;
        if (shell_starts_variable(text))
            return "expanded the variable, which $(NAME) does for one in env";
        if (*text == '`' || text_starts_with(text, "$("))
            return "ran the command inside this word";
        if (quoted)
            continue;
        if (strchr("'\"\\", *text))
            return "removed the quotes or backslashes";
        if (strchr(BLANKS, *text))
            return "split this into several arguments";
        if (strchr("*?", *text))
            return "replaced the pattern with the files that match";
        if (strchr(";&|<>", *text))
            return "read an operator in this word";
    }
    return NULL;
}

static void check_values(const Review *review, const char *text, const char *place) {
    size_t length;
    for (const char *start, *rest = text; (start = placeholder_find(rest, &length)); rest = start + length) {
        const char *value = json_string_value(placeholder_value(review->reshaped, start, length));
        bool quoted = start > text && strchr("'\"", start[-1]);
        if (value && !quoted && (*value ? strpbrk(value, RESHAPED) != NULL : length == strlen(text)))
            faults_warning(review->faults, place,
                           "the value \"%.100s\" arrives as it is, in one argument, whereas Katib's shell would %s it; "
                           "for that, put the placeholder in a script of sh -c, and otherwise in quotes",
                           value, *value ? "split or change" : "drop");
    }
}

static void check_katib_word(const Review *review, const Word *word, const json_t *container, bool has_shell,
                             const char *place) {
    check_values(review, word->text, place);
    // Katib's shell would have broken the code of python -c, unless that was quoted once more.
    bool is_code = word->index > 0 && text_equal(word[-1].text, "-c") && !strchr("'\"", *word->text);
    AUTO_FREE char *bare = word_without_quotes(word->text);
    const char *effect = has_shell || is_code ? NULL : shell_effect(bare, container, !text_equal(bare, word->text));
    if (effect)
        faults_warning(review->faults, place,
                       "reaches the program as it is, whereas Katib's shell %s; for a shell, write [sh, -c, SCRIPT]",
                       effect);
}

static void check_words(const Review *review, const json_t *container, const char *place) {
    AUTO_WORDS Words words = words_of(container, review->inactive);
    size_t script = 0;
    ShellUse use = words_shell_use(&words, &script);
    bool had_shell =
        review->from_katib && (!review->container || text_equal(doc_text(container, "name"), review->container));
    for (size_t i = 0; i < words.count; i++) {
        const Word *word = &words.items[i];
        Place here = place_at(place_of(place, word->list).text, word->index);
        if (!word->text)
            continue;
        bool follows_kept_option = i > 0 && word_is_option(word[-1].text) && !word[-1].left_out;
        if (word->left_out && *word->text != '-' && follows_kept_option &&
            text_index(word[-1].text, CHOICES("-m", "--multirun")) < 0)
            faults_warning(review->faults, here.text,
                           "is left out while its parameter is inactive, but %s before it stays; if the two belong "
                           "together, join them with =",
                           word[-1].text);
        if (use == SHELL_OWN_JOINED && !had_shell && i == script + 1)
            faults_warning(review->faults, here.text,
                           "never reaches the script, which does not read its arguments; put it in the script");
        if (!had_shell)
            continue;
        if (use == SHELL_OWN && i == script + 1)
            faults_warning(review->faults, here.text,
                           "is the script's $0, and what follows is $1 and so on, whereas Katib joins these words to "
                           "the script");
        else if (script && i == script && (script > 2 || text_index(words.items[0].text, CHOICES("sh", "bash")) < 0) &&
                 *word->text && strchr("'\"", *word->text) &&
                 strchr(word->text + 1, *word->text) == strchr(word->text, 0) - 1)
            faults_warning(review->faults, here.text, "keeps the quotes around it, which Katib's shell removed");
        else if (!script || (use == SHELL_OWN_JOINED && i > script))
            check_katib_word(review, word, container, use != SHELL_NONE, here.text);
    }
}

static void check_value(const Review *review, const json_t *value, const char *place) {
    if (json_is_string(value))
        check_spelling(review, json_string_value(value), place);
    json_t *member;
    size_t i;
    json_array_foreach (value, i, member)
        check_value(review, member, place_at(place, i).text);
    const char *key;
    json_object_foreach ((json_t *)value, key, member)
        check_value(review, member, place_of(place, key).text);
    if (json_is_object(value))
        check_words(review, value, place);
}

static json_t *reshaped_choices(const json_t *choices) {
    json_t *assignments = json_array(), *list, *choice;
    const char *name;
    size_t i;
    json_object_foreach ((json_t *)choices, name, list)
        json_array_foreach (list, i, choice)
            if (!json_string_length(choice) || strpbrk(json_string_value(choice), RESHAPED))
                json_array_append_new(assignments, json_pack("{s:s, s:O}", "name", name, "value", choice));
    return assignments;
}

void pitfalls_check(const json_t *template, const json_t *job, const RenderCheck *check, Faults *faults) {
    json_auto_t *odd = reshaped_choices(check->choices), *inactive = template_inactive_values(template, job, check);
    RenderInput input = check->sample;
    input.assignments = odd;
    AUTO_FAULTS Faults listed_already = {0};
    json_auto_t *reshaped = template_values(template, job, &input, &listed_already);
    AUTO_FREE char *job_text = doc_to_json(job);
    Review review = {!doc_get(template, "command"),
                     doc_text(template, "primaryContainerName"),
                     job_text,
                     inactive,
                     reshaped,
                     faults};
    check_value(&review, job, "");
}
