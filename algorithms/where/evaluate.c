// Judges a point by the conditions.
#include <math.h>
#include <string.h>

#include "algorithms/where/tree.h"

// Fractions are compared to this relative precision, so that 0.1 + 0.2 <= 0.3 holds as it does on paper.
static const double PRECISION = 1e-13;

static const Value UNDEFINED = {VALUE_UNDEFINED};

static Value truth(bool holds) {
    return (Value){VALUE_KNOWN, AS_TRUTH, holds};
}

static Value number(double value) {
    return isnan(value) ? UNDEFINED : (Value){VALUE_KNOWN, AS_NUMBER, value};
}

static bool are_whole(double a, double b) {
    return a == trunc(a) && b == trunc(b);
}

static int compare_numbers(double a, double b) {
    if (!are_whole(a, b) && fabs(a - b) <= PRECISION * fmin(fabs(a), fabs(b)))
        return 0;
    return (a > b) - (a < b);
}

bool values_equal(const Value *a, const Value *b) {
    unsigned shared = a->uses & b->uses;
    if (shared & (AS_NUMBER | AS_TRUTH))
        return compare_numbers(a->number, b->number) == 0;
    return shared && strcmp(a->text, b->text) == 0;
}

static Value order(NodeKind kind, const Value *a, const Value *b) {
    unsigned shared = a->uses & b->uses;
    if (!(shared & (AS_NUMBER | AS_TEXT)))
        return UNDEFINED;
    int sign = shared & AS_NUMBER ? compare_numbers(a->number, b->number) : strcmp(a->text, b->text);
    if (sign == 0)
        return truth(kind == NODE_AT_MOST || kind == NODE_AT_LEAST);
    return truth((sign < 0) == (kind == NODE_LESS || kind == NODE_AT_MOST));
}

static double subtract(double a, double b) {
    return compare_numbers(a, b) == 0 ? 0 : a - b;
}

static Value calculate(NodeKind kind, double a, double b) {
    switch (kind) {
    case NODE_ADD:
        return number(subtract(a, -b));
    case NODE_SUBTRACT:
        return number(subtract(a, b));
    case NODE_MULTIPLY:
        return number(a * b);
    case NODE_DIVIDE:
        return b == 0 ? UNDEFINED : number(a / b);
    default:
        return number(!are_whole(a, b) && compare_numbers(a, rint(a / b) * b) == 0 ? 0 : fmod(a, b));
    }
}

static Value evaluate(const Where *where, const Node *node, const double *point);

static Value evaluate_as(const Where *where, const Node *node, const double *point, Use use) {
    Value value = evaluate(where, node, point);
    return value.state == VALUE_KNOWN && !(value.uses & use) ? UNDEFINED : value;
}

// Of two values that are not both known. An inactive parameter might have settled what the other left undefined.
static Value unknown(const Value *a, const Value *b) {
    return (Value){a->state == VALUE_INACTIVE || b->state == VALUE_INACTIVE ? VALUE_INACTIVE : VALUE_UNDEFINED};
}

// As in CEL, either side can settle the result, whatever the other is.
static Value connect(const Where *where, const Node *node, const double *point) {
    bool settling = node->kind == NODE_OR;
    Value sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = evaluate_as(where, node->operands[i], point, AS_TRUTH);
        if (sides[i].state == VALUE_KNOWN && sides[i].number == settling)
            return truth(settling);
    }
    return sides[0].state || sides[1].state ? unknown(&sides[0], &sides[1]) : truth(!settling);
}

static Value look_up(const Where *where, const Node *node, const double *point) {
    Value sought = evaluate(where, node->operands[0], point), result = truth(false);
    for (const Node *entry = node->operands[1]; entry; entry = entry->next) {
        Value value = evaluate(where, entry, point);
        if (sought.state || value.state) {
            result = unknown(&result, &value);
            result = unknown(&result, &sought);
        } else if (values_equal(&sought, &value)) {
            return truth(true);
        }
    }
    return result;
}

static Value combine(const Where *where, const Node *node, const double *point) {
    Value a = evaluate(where, node->operands[0], point), b = evaluate(where, node->operands[1], point);
    if (a.state || b.state)
        return unknown(&a, &b);
    if (node->kind == NODE_EQUAL || node->kind == NODE_UNEQUAL)
        return truth(values_equal(&a, &b) == (node->kind == NODE_EQUAL));
    if (node->uses == AS_TRUTH)
        return order(node->kind, &a, &b);
    return a.uses & b.uses & AS_NUMBER ? calculate(node->kind, a.number, b.number) : UNDEFINED;
}

static Value evaluate(const Where *where, const Node *node, const double *point) {
    Value first;
    switch (node->kind) {
    case NODE_CONSTANT:
        return node->constant;
    case NODE_PARAMETER:
        if (isnan(point[node->parameter]))
            return (Value){VALUE_INACTIVE};
        if (where->operands[node->parameter].choices)
            return where->operands[node->parameter].choices[(size_t)point[node->parameter]];
        return number(point[node->parameter]);
    case NODE_NEGATE:
        first = evaluate_as(where, node->operands[0], point, AS_NUMBER);
        return first.state ? first : number(-first.number);
    case NODE_NOT:
        first = evaluate_as(where, node->operands[0], point, AS_TRUTH);
        return first.state ? first : truth(first.number == 0);
    case NODE_CHOOSE:
        first = evaluate_as(where, node->operands[0], point, AS_TRUTH);
        return first.state ? first : evaluate(where, node->operands[first.number != 0 ? 1 : 2], point);
    case NODE_OR:
    case NODE_AND:
        return connect(where, node, point);
    case NODE_IN:
        return look_up(where, node, point);
    default:
        return combine(where, node, point);
    }
}

const char *where_broken(const Where *where, const double *point) {
    for (size_t i = 0; where && i < where->conditions.count; i++) {
        Value value = evaluate_as(where, where->conditions.items[i].root, point, AS_TRUTH);
        if (value.state == VALUE_UNDEFINED || (value.state == VALUE_KNOWN && value.number == 0))
            return where->conditions.items[i].text;
    }
    return NULL;
}

bool where_names(const Where *where, size_t parameter) {
    return where && where->operands[parameter].named;
}

size_t where_size(const Where *where) {
    return where ? where->nodes.count : 0;
}
