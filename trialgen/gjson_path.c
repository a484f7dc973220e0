#include "trialgen/gjson_path.h"

#include <string.h>

#include "base/text.h"
#include "trialgen/gjson.h"

typedef struct {
    const char *text, *at;
    int depth;
    bool mapping; // an enclosing path applies this one to each element
    Error *error;
} Parser;

static bool parse_path(Parser *parser, GjsonPath *path, const char *stops);

static bool refuse(const Parser *parser, const char *why) {
    return error_set(parser->error, ERROR_INVALID, "%s, at character %td of the GJSON path", why,
                     parser->at - parser->text + 1);
}

static bool skip(Parser *parser, const char *text) {
    bool found = text_starts_with(parser->at, text);
    parser->at += found ? strlen(text) : 0;
    return found;
}

static void skip_spaces(Parser *parser) {
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool parse_quoted(Parser *parser, char **text) {
    json_error_t problem;
    json_auto_t *string = json_loads(parser->at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    if (!string)
        return refuse(parser, "this quoted text is not closed, or has an escape that JSON lacks");
    parser->at += problem.position;
    *text = text_copy(json_string_value(string));
    return true;
}

static bool parse_key(Parser *parser, Step *step, const char *stops) {
    AUTO_BUFFER Buffer key = {0};
    if (*parser->at == '!')
        return refuse(parser, "literals are not supported");
    for (; *parser->at && !strchr(".|", *parser->at) && !strchr(stops, *parser->at); parser->at++) {
        if (*parser->at == '\\' && parser->at[1])
            parser->at++;
        else if (strchr("\\#()[]{}\"=<> \t\r\n", *parser->at))
            return refuse(parser, "a key needs a backslash before this character");
        else
            step->wild |= *parser->at == '*' || *parser->at == '?';
        buffer_add_char(&key, *parser->at);
    }
    if (!key.length)
        return refuse(parser, "a key is missing");
    step->text = buffer_detach(&key);
    step->has_separator = strpbrk(step->text, ".|") != NULL;
    return true;
}

static bool parse_comparison(Parser *parser, Step *step) {
    static const struct {
        const char *text;
        Operator comparison;
    } operators[] = {{"==", IS_EQUAL}, {"=", IS_EQUAL}, {"!=", IS_UNEQUAL}, {"<=", IS_AT_MOST}, {">=", IS_AT_LEAST},
                     {"<", IS_LESS},   {">", IS_MORE},  {"%", IS_LIKE},     {"!%", IS_UNLIKE}};
    for (size_t i = 0; i < COUNT_OF(operators) && step->comparison == IS_PRESENT; i++)
        if (skip(parser, operators[i].text))
            step->comparison = operators[i].comparison;
    if (step->comparison == IS_PRESENT)
        return true;
    skip_spaces(parser);
    if (*parser->at == '"')
        return parse_quoted(parser, &step->text);
    size_t length = strcspn(parser->at, "()[]\"'\\=<>&| \t\r\n");
    if (!length)
        return refuse(parser, "expected a number, true, false or text in double quotes");
    step->text = text_slice(parser->at, length);
    if (*step->text == '~' && !text_equal(step->text, "~true") && !text_equal(step->text, "~false"))
        return refuse(parser, "only true and false may follow ~");
    parser->at += length;
    return true;
}

static bool parse_query(Parser *parser, Step *step) {
    static const char stops[] = ")!=<>% \t\r\n";
    const char *start = parser->at;
    array_push(&step->members, {0});
    skip_spaces(parser);
    if (*parser->at == ')')
        return refuse(parser, "the query is empty");
    if (!strchr(stops, *parser->at) && !parse_path(parser, step->members.items, stops))
        return false;
    skip_spaces(parser);
    if (!parse_comparison(parser, step))
        return false;
    skip_spaces(parser);
    if (!skip(parser, ")"))
        return refuse(parser, "expected the ) that ends the query, which makes one comparison");
    while (start < parser->at && !strchr(".|", *start))
        start += *start == '\\' ? 2 : 1;
    step->has_separator = start < parser->at;
    step->has_pipe = step->has_separator && (*start == '|' || strchr("[{", start[1]) ||
                                             text_starts_with(start, ".@this.") || text_starts_with(start, ".@this|"));
    step->type = skip(parser, "#") ? STEP_ALL : STEP_FIRST;
    return true;
}

// A member without a name is called after what follows its last separator, if that is plain.
static char *default_name(const char *start, const char *end) {
    const char *last = end;
    while (last > start && (!strchr(".|", last[-1]) || (last - start > 1 && last[-2] == '\\')))
        last--;
    return strcspn(last, "[]{}()#|!") < (size_t)(end - last) ? text_copy("_") : text_slice(last, end - last);
}

static bool parse_member(Parser *parser, GjsonPath *member, bool named) {
    size_t plain = strcspn(parser->at, ":,.|\\#()[]{}\"");
    if (named && *parser->at == '"') {
        if (!parse_quoted(parser, &member->name))
            return false;
        if (!skip(parser, ":"))
            return refuse(parser, "expected : after the name");
    } else if (named && plain && parser->at[plain] == ':') {
        member->name = text_slice(parser->at, plain);
        parser->at += plain + 1;
    }
    const char *start = parser->at;
    if (!parse_path(parser, member, named ? ",:}" : ",:]"))
        return false;
    if (!member->name)
        member->name = default_name(start, parser->at);
    return true;
}

static bool parse_multipath(Parser *parser, Step *step, bool named) {
    step->type = named ? STEP_OBJECT : STEP_ARRAY;
    step->starts_nested = *parser->at && strchr("\"[{", *parser->at);
    do {
        array_push(&step->members, {0});
        if (!parse_member(parser, &step->members.items[step->members.count - 1], named))
            return false;
    } while (skip(parser, ","));
    return skip(parser, named ? "}" : "]") || refuse(parser, named ? "expected , or }" : "expected , or ]");
}

static bool parse_step(Parser *parser, Step *step, const char *stops) {
    if (skip(parser, "#("))
        return parse_query(parser, step);
    if (skip(parser, "["))
        return parse_multipath(parser, step, false);
    if (skip(parser, "{"))
        return parse_multipath(parser, step, true);
    if (skip(parser, "#"))
        step->type = STEP_COUNT;
    else if (skip(parser, "@this"))
        step->type = STEP_THIS;
    else if (*parser->at == '@')
        return refuse(parser, "@this is the only modifier that is supported");
    else
        return parse_key(parser, step, stops);
    return true;
}

static bool parse_path(Parser *parser, GjsonPath *path, const char *stops) {
    if (++parser->depth > GJSON_DEEPEST_PATH)
        return refuse(parser, "brackets are nested too deeply");
    const bool mapped = parser->mapping;
    for (bool piped = false, wild = false;;) {
        array_push(&path->steps, {.piped = piped});
        Step *step = &path->steps.items[path->steps.count - 1];
        if (!parse_step(parser, step, stops))
            return false;
        wild = step->wild || (wild && !piped);
        if (wild && step->has_pipe) // on any object that the wildcard matches, GJSON would cut the query in two
            return refuse(parser, "a pipe cannot stand inside brackets that follow a wildcard");
        piped = *parser->at == '|';
        if (piped && mapped) // GJSON would cut the enclosing path in two here
            return refuse(parser, "a pipe cannot stand inside brackets that follow #. or a query and a dot");
        if (!piped && *parser->at != '.')
            break;
        parser->mapping |= !piped && step->type >= STEP_COUNT && step->type <= STEP_ALL;
        parser->at++;
    }
    parser->mapping = mapped;
    parser->depth--;
    return !*parser->at || strchr(stops, *parser->at) || refuse(parser, "expected . or |");
}

bool gjson_parse(GjsonPath *path, const char *text, Error *error) {
    *path = (GjsonPath){0};
    if (strlen(text) > GJSON_LONGEST_PATH)
        return error_set(error, ERROR_INVALID, "a GJSON path may have at most %d characters", GJSON_LONGEST_PATH);
    return parse_path(&(Parser){.text = text, .at = text, .error = error}, path, "");
}

void gjson_path_free(GjsonPath *path) {
    array_each (step, &path->steps) {
        array_each (member, &step->members)
            gjson_path_free(member);
        array_free(&step->members);
        free(step->text);
    }
    array_free(&path->steps);
    free(path->name);
}
