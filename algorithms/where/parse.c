// Reads a condition by recursive descent, and checks its types on the way. After an error, each rule returns NULL.
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "algorithms/where/tree.h"
#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"

enum { DEEPEST = 64, QUOTED = 24 };

typedef enum { LEVEL_OR, LEVEL_AND, LEVEL_RELATION, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_UNARY } Level;

// Longer symbols come before those that they start with.
static const struct {
    const char *symbol;
    Level level;
    NodeKind kind;
} OPERATORS[] = {
    {"||", LEVEL_OR, NODE_OR},          {"&&", LEVEL_AND, NODE_AND},           {"in", LEVEL_RELATION, NODE_IN},
    {"==", LEVEL_RELATION, NODE_EQUAL}, {"!=", LEVEL_RELATION, NODE_UNEQUAL},  {"<=", LEVEL_RELATION, NODE_AT_MOST},
    {"<", LEVEL_RELATION, NODE_LESS},   {">=", LEVEL_RELATION, NODE_AT_LEAST}, {">", LEVEL_RELATION, NODE_MORE},
    {"+", LEVEL_SUM, NODE_ADD},         {"-", LEVEL_SUM, NODE_SUBTRACT},       {"*", LEVEL_PRODUCT, NODE_MULTIPLY},
    {"/", LEVEL_PRODUCT, NODE_DIVIDE},  {"%", LEVEL_PRODUCT, NODE_REMAINDER},
};

// What people bring from other languages.
static const struct {
    const char *written, *advice;
} HABITS[] = {
    {"and", "; write &&"},
    {"or", "; write ||"},
    {"not", "; write !(...)"},
    {"=", "; write ==, <= or >="},
    {"&", "; write &&"},
    {"|", "; write ||"},
    {"*", "; there is no power, so multiply"},
    {"^", "; there is no power, so multiply"},
    {"if", "; write CONDITION ? A : B"},
    {"$", "; write the parameter's bare name"},
};

typedef struct {
    const Space *space;
    Where *where;
    const char *text, *at, *field;
    Faults *faults;
    int depth;
} Parser;

static char *describe_place(const Parser *parser, size_t offset) {
    const char *rest = parser->text + offset;
    size_t column = 1, length = strnlen(rest, QUOTED);
    for (size_t i = 0; i < offset; i++)
        column += (parser->text[i] & 0xc0) != 0x80;
    while ((rest[length] & 0xc0) == 0x80)
        length++;
    if (!*rest)
        return text_format("at the end, column %zu", column);
    return text_format("at column %zu (%.*s%s)", column, (int)length, rest, rest[length] ? "..." : "");
}

PRINTF_LIKE(3) static Node *fail(const Parser *parser, size_t offset, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *place = describe_place(parser, offset);
    faults_error(parser->faults, parser->field, "%s: %s", place, message);
    return NULL;
}

// The offset of the next token.
static size_t skip_space(Parser *parser) {
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    return (size_t)(parser->at - parser->text);
}

static bool is_name_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool is_next(Parser *parser, const char *token) {
    skip_space(parser);
    return text_starts_with(parser->at, token) && !(is_name_byte(*token) && is_name_byte(parser->at[strlen(token)]));
}

static bool take(Parser *parser, const char *token) {
    if (!is_next(parser, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static Node *fail_expecting(Parser *parser, const char *expected) {
    const char *advice = "";
    for (size_t i = 0; i < COUNT_OF(HABITS); i++)
        if (is_next(parser, HABITS[i].written))
            advice = HABITS[i].advice;
    return fail(parser, skip_space(parser), "expected %s%s", expected, advice);
}

static Node *add_node(const Parser *parser, Node node) {
    Node *added = memory_copy(&node, sizeof node);
    array_push(&parser->where->nodes, added);
    return added;
}

static Node *add_constant(const Parser *parser, size_t offset, Use use, double number, const char *text) {
    return add_node(parser, (Node){NODE_CONSTANT, use, .constant = {VALUE_KNOWN, use, number, text}, .offset = offset});
}

static const char *describe_uses(unsigned uses) {
    return uses & AS_NUMBER ? "a number" : uses & AS_TRUTH ? "true or false" : "text";
}

static Node *require(const Parser *parser, Node *node, Use use) {
    if (!node || (node->uses & use))
        return node;
    return fail(parser, node->offset, "this is %s, where %s is needed", describe_uses(node->uses),
                use == AS_TRUTH ? "a condition" : describe_uses(use));
}

static Value read_choice(const char *text) {
    Value value = {VALUE_KNOWN, AS_TEXT, .text = text};
    if (number_parse(text, &value.number) && !isnan(value.number))
        value.uses |= AS_NUMBER;
    if (!strcasecmp(text, "true") || !strcasecmp(text, "false"))
        value = (Value){VALUE_KNOWN, AS_TEXT | AS_TRUTH, !strcasecmp(text, "true"), text};
    return value;
}

static Node *add_parameter(const Parser *parser, size_t offset, size_t index) {
    const Parameter *parameter = &parser->space->parameters[index];
    Operand *operand = &parser->where->operands[index];
    if (!operand->named && parameter->choices) {
        operand->choices = NEW_ARRAY(Value, parameter->choice_count);
        for (size_t i = 0; i < parameter->choice_count; i++) {
            operand->choices[i] = read_choice(parameter->choices[i]);
            operand->uses |= operand->choices[i].uses;
        }
    }
    operand->named = true;
    return add_node(parser, (Node){NODE_PARAMETER, operand->uses ?: AS_NUMBER, .parameter = index, .offset = offset});
}

static Node *find_parameter(const Parser *parser, size_t offset, const char *name) {
    AUTO_FREE const char **names = NEW_ARRAY(const char *, parser->space->count + 1);
    for (size_t i = 0; i < parser->space->count; i++)
        names[i] = parser->space->parameters[i].name;
    int index = text_index(name, names);
    if (index >= 0)
        return add_parameter(parser, offset, (size_t)index);
    for (const char **whole = names; *whole; whole++)
        if (strlen(*whole) > strlen(name) && text_starts_with(parser->text + offset, *whole))
            return fail(parser, offset, "write the parameter %s as params[\"%s\"]", *whole, *whole);
    AUTO_FREE char *advice = schema_suggest(name, names);
    return fail(parser, offset, "there is no parameter \"%s\"%s", name, advice);
}

static Node *parse_string(Parser *parser) {
    static const char ESCAPES[] = "\\\"'nt", MEANINGS[] = "\\\"'\n\t";
    size_t offset = skip_space(parser), length = 0;
    char quote = *parser->at;
    if (quote != '"' && quote != '\'')
        return fail_expecting(parser, "a name in quotes");
    AUTO_FREE char *text = text_copy(parser->at++);
    for (; *parser->at != quote; parser->at++) {
        if (!*parser->at)
            return fail(parser, offset, "this quote is never closed");
        const char *escape = *parser->at == '\\' && parser->at[1] ? strchr(ESCAPES, parser->at[1]) : NULL;
        if (*parser->at == '\\' && !escape)
            return fail(parser, skip_space(parser), "a backslash must be followed by \\, a quote, n or t");
        text[length++] = *(escape ? MEANINGS + (escape - ESCAPES) : parser->at);
        parser->at += escape != NULL;
    }
    parser->at++;
    return add_constant(parser, offset, AS_TEXT, 0, text_slice(text, length));
}

static Node *parse_number(Parser *parser) {
    size_t offset = skip_space(parser);
    char *end;
    double value = strtod(parser->at, &end);
    if (!isfinite(value) || is_name_byte(*end) || *end == '.')
        return fail(parser, offset, "this is not a number such as 60000, 0.5 or 1e-3");
    parser->at = end;
    return add_constant(parser, offset, AS_NUMBER, value, NULL);
}

static Node *parse_name(Parser *parser) {
    size_t offset = skip_space(parser);
    const char *start = parser->at;
    while (is_name_byte(*parser->at) || *parser->at == '.')
        parser->at++;
    AUTO_FREE char *name = text_slice(start, (size_t)(parser->at - start));
    if (!strcasecmp(name, "true") || !strcasecmp(name, "false"))
        return add_constant(parser, offset, AS_TRUTH, !strcasecmp(name, "true"), NULL);
    if (is_next(parser, "("))
        return fail(parser, offset, "there are no functions, such as %s", name);
    if (!text_equal(name, "params") || !take(parser, "["))
        return find_parameter(parser, offset, name + (text_starts_with(name, "params.") ? strlen("params.") : 0));
    const Node *key = parse_string(parser);
    if (!key)
        return NULL;
    return take(parser, "]") ? find_parameter(parser, offset, key->constant.text) : fail_expecting(parser, "]");
}

static Node *parse_choice(Parser *parser);

static Node *parse_operand(Parser *parser) {
    size_t offset = skip_space(parser);
    char first = *parser->at;
    if (take(parser, "(")) {
        Node *inner = parse_choice(parser);
        if (!inner)
            return NULL;
        inner->offset = offset;
        return take(parser, ")") ? inner : fail_expecting(parser, "an operator or )");
    }
    if (first == '"' || first == '\'')
        return parse_string(parser);
    if (isdigit((unsigned char)first) || (first == '.' && isdigit((unsigned char)parser->at[1])))
        return parse_number(parser);
    if (is_name_byte(first) && !is_next(parser, "not"))
        return parse_name(parser);
    return fail_expecting(parser, "a parameter, a number or text in quotes");
}

// Runs a rule that can come round to itself.
static Node *descend(Parser *parser, Node *(*rule)(Parser *)) {
    if (parser->depth == DEEPEST)
        return fail(parser, skip_space(parser), "this is nested more than %d deep", DEEPEST);
    parser->depth++;
    Node *node = rule(parser);
    parser->depth--;
    return node;
}

static Node *parse_unary(Parser *parser) {
    size_t offset = skip_space(parser);
    bool negates = take(parser, "-");
    if (!negates && !take(parser, "!"))
        return descend(parser, parse_operand);
    Use use = negates ? AS_NUMBER : AS_TRUTH;
    Node *operand = require(parser, descend(parser, parse_unary), use);
    return operand ? add_node(parser, (Node){negates ? NODE_NEGATE : NODE_NOT, use, {operand}, .offset = offset})
                   : NULL;
}

static void warn_if_never_equal(const Parser *parser, const Node *named, const Node *given) {
    if (named->kind != NODE_PARAMETER || given->kind != NODE_CONSTANT)
        return;
    const Parameter *parameter = &parser->space->parameters[named->parameter];
    const Value *choices = parser->where->operands[named->parameter].choices;
    if (!choices)
        return;
    for (size_t i = 0; i < parameter->choice_count; i++)
        if (values_equal(&choices[i], &given->constant))
            return;
    AUTO_FREE char *place = describe_place(parser, given->offset);
    faults_warning(parser->faults, parser->field, "%s: %s never has this value", place, parameter->name);
}

static bool check_comparable(const Parser *parser, NodeKind kind, const Node *left, const Node *right) {
    bool orders = kind != NODE_IN && kind != NODE_EQUAL && kind != NODE_UNEQUAL;
    if (orders && left->uses == AS_TRUTH)
        return fail(parser, left->offset, "a condition has no order; write a < b < c as a < b && b < c");
    if (!(left->uses & right->uses))
        return fail(parser, right->offset, "this is %s, and is compared with %s", describe_uses(right->uses),
                    describe_uses(left->uses));
    // Or else "128" would be less than "64".
    if (orders && ((left->uses ^ right->uses) & AS_NUMBER))
        return fail(parser, right->offset, "a number is ordered against text; leave out the quotes");
    if (!orders) {
        warn_if_never_equal(parser, left, right);
        warn_if_never_equal(parser, right, left);
    }
    return true;
}

static Node *parse_list(Parser *parser, Node *sought) {
    if (!take(parser, "["))
        return fail_expecting(parser, "a list such as [1, 2]");
    Node *node = add_node(parser, (Node){NODE_IN, AS_TRUTH, {sought}, .offset = sought->offset});
    for (Node **place = &node->operands[1]; !take(parser, "]"); place = &(*place)->next) {
        *place = descend(parser, parse_choice);
        if (!*place || !check_comparable(parser, NODE_IN, sought, *place))
            return NULL;
        if (!take(parser, ",") && !is_next(parser, "]"))
            return fail_expecting(parser, "a comma or ]");
    }
    return node;
}

static Node *join(const Parser *parser, Level level, NodeKind kind, Node *left, Node *right) {
    Use use = level > LEVEL_RELATION ? AS_NUMBER : AS_TRUTH;
    if (!right || (level == LEVEL_RELATION ? !check_comparable(parser, kind, left, right)
                                           : !require(parser, left, use) || !require(parser, right, use)))
        return NULL;
    return add_node(parser, (Node){kind, use, {left, right}, .offset = left->offset});
}

static Node *parse_level(Parser *parser, Level level) {
    if (level == LEVEL_UNARY)
        return parse_unary(parser);
    Node *left = parse_level(parser, level + 1);
    while (left) {
        size_t i = 0;
        while (i < COUNT_OF(OPERATORS) && !(OPERATORS[i].level == level && take(parser, OPERATORS[i].symbol)))
            i++;
        if (i == COUNT_OF(OPERATORS))
            break;
        if (OPERATORS[i].kind == NODE_IN)
            left = parse_list(parser, left);
        else
            left = join(parser, level, OPERATORS[i].kind, left, parse_level(parser, level + 1));
    }
    return left;
}

static Node *parse_choice(Parser *parser) {
    Node *condition = parse_level(parser, LEVEL_OR);
    if (!condition || !take(parser, "?"))
        return condition;
    Node *then = require(parser, condition, AS_TRUTH) ? descend(parser, parse_choice) : NULL;
    if (!then)
        return NULL;
    Node *otherwise = take(parser, ":") ? descend(parser, parse_choice) : fail_expecting(parser, "an operator or :");
    if (!otherwise)
        return NULL;
    unsigned uses = then->uses & otherwise->uses;
    if (!uses)
        return fail(parser, otherwise->offset, "this is %s, but the other branch is %s", describe_uses(otherwise->uses),
                    describe_uses(then->uses));
    return add_node(parser, (Node){NODE_CHOOSE, uses, {condition, then, otherwise}, .offset = condition->offset});
}

void where_add(Space *space, const char *text, const char *field, Faults *faults) {
    if (strlen(text) > WHERE_LONGEST) {
        faults_error(faults, field, "has %zu bytes, more than the limit of %d", strlen(text), WHERE_LONGEST);
        return;
    }
    if (!space->where) {
        space->where = NEW(Where);
        space->where->operands = NEW_ARRAY(Operand, space->where->operand_count = space->count);
    }
    Parser parser = {space, space->where, text, text, field, faults};
    Node *root = parse_choice(&parser);
    if (root && text[skip_space(&parser)])
        root = fail_expecting(&parser, "an operator");
    if (require(&parser, root, AS_TRUTH))
        array_push(&space->where->conditions, {text_copy(text), root});
}

void where_free(Where *where) {
    if (!where)
        return;
    array_each (condition, &where->conditions)
        free(condition->text);
    array_each (node, &where->nodes) {
        free((char *)(*node)->constant.text);
        free(*node);
    }
    for (size_t i = 0; i < where->operand_count; i++)
        free(where->operands[i].choices);
    array_free(&where->conditions);
    array_free(&where->nodes);
    free(where->operands);
    free(where);
}
