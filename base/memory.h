// Allocation, scope-bound freeing and growable arrays.
//
// Running out of memory ends the process. That loses nothing: what was acknowledged is in the database, and trials
// outlive the service. Everything that users can make large has a limit, checked before allocating.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Zeroed. Like all of these, never NULL, and released with free().
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_copy(const void *block, size_t size);

#define NEW(type) ((type *)memory_new(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_new((count), sizeof(type)))

// `AUTO_FREE char *text = ...;` frees at the end of the scope, unless TAKE(text) moved it out.
void memory_free_indirect(void *pointer);
#define AUTO_FREE __attribute__((cleanup(memory_free_indirect)))
#define TAKE(pointer)                                                                                                  \
    ({                                                                                                                 \
        __typeof__(pointer) taken_ = (pointer);                                                                        \
        (pointer) = NULL;                                                                                              \
        taken_;                                                                                                        \
    })

// A growable array; all zeros is an empty one. Pushing may move the items.
#define ARRAY(type)                                                                                                    \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t count, capacity;                                                                                        \
    }

__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size);

#define array_push(array, ...)                                                                                         \
    do {                                                                                                               \
        __typeof__(*(array)->items) pushed_ = __VA_ARGS__;                                                             \
        (array)->items = memory_grow((array)->items, &(array)->capacity, (array)->count + 1, sizeof(pushed_));         \
        (array)->items[(array)->count++] = pushed_;                                                                    \
    } while (0)

// Declares `item`, a pointer to each element in turn.
#define array_each(item, array)                                                                                        \
    for (__typeof__(*(array)->items) *(item) = (array)->items; (item) && (item) < (array)->items + (array)->count;     \
         (item)++)

#define array_free(array) (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)
