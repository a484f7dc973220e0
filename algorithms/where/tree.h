// Parsed conditions, for the files of this folder.
#pragma once

#include "algorithms/where/where.h"

// What a value can be used as. A list parameter's value is text as it was spelled, and perhaps a number or a truth too.
typedef enum { AS_NUMBER = 1, AS_TEXT = 2, AS_TRUTH = 4 } Use;

typedef enum { VALUE_KNOWN, VALUE_INACTIVE, VALUE_UNDEFINED } ValueState;

typedef struct {
    ValueState state;
    unsigned uses;
    double number; // for a truth, 0 or 1
    const char *text;
} Value;

typedef enum {
    NODE_CONSTANT,
    NODE_PARAMETER,
    NODE_NEGATE,
    NODE_NOT,
    NODE_CHOOSE,
    NODE_OR,
    NODE_AND,
    NODE_IN,
    NODE_EQUAL,
    NODE_UNEQUAL,
    NODE_LESS,
    NODE_AT_MOST,
    NODE_MORE,
    NODE_AT_LEAST,
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_REMAINDER,
} NodeKind;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    unsigned uses;
    Node *operands[3]; // for NODE_IN, the second is the list's first entry, or NULL
    Node *next;        // in a list
    Value constant;    // owns its text
    size_t parameter;
    size_t offset; // where it starts in the text
};

typedef struct {
    char *text;
    const Node *root;
} WhereCondition;

// What the conditions know of a parameter.
typedef struct {
    bool named;
    unsigned uses;  // that some value of it has
    Value *choices; // for a list; their texts are the parameter's
} Operand;

struct Where {
    ARRAY(WhereCondition) conditions;
    ARRAY(Node *) nodes;
    Operand *operands; // by parameter
    size_t operand_count;
};

bool values_equal(const Value *a, const Value *b);
