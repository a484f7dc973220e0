// cmocka with the headers that it needs first, and what the unit tests of every folder share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>

// A repeatable stream for property tests: the same *state gives the same numbers.
uint64_t unit_random(uint64_t *state);

// Parses JSON in which ' stands for ", so that C literals stay readable. The caller owns the result.
json_t *unit_json(const char *text);

// A cmocka setup and teardown that make *state the path of a new, empty folder.
int unit_make_folder(void **state);
int unit_remove_folder(void **state);

void assert_contains(const char *text, const char *part);
