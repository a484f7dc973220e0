#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *block) {
    if (!block) {
        fputs("trimpot: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_new(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *memory_copy(const void *block, size_t size) {
    void *copy = memory_resize(NULL, size, 1);
    return size ? memcpy(copy, block, size) : copy;
}

void memory_free_indirect(void *pointer) {
    free(*(void **)pointer);
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
    return memory_resize(items, *capacity, size);
}
