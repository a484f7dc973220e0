// A hash table from bytes to pointers. It copies its keys and does not own its values. All zeros is an empty map.
// Not synchronised.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct MapEntry MapEntry;
struct MapEntry {
    void *value;
    MapEntry *older, *newer, *chained;
    size_t length;
    char key[];
};

typedef struct {
    MapEntry **buckets, *oldest, *newest;
    size_t count, bucket_count;
} Map;

// The key arguments for a string, and for an integer.
#define TEXT_KEY(text) (text), strlen(text)
#define ID_KEY(id) &(int64_t){(id)}, sizeof(int64_t)

// NULL if absent.
void *map_get(const Map *map, const void *key, size_t length);
void map_put(Map *map, const void *key, size_t length, void *value);
// Returns the value that the key had, or NULL.
void *map_remove(Map *map, const void *key, size_t length);
void map_free(Map *map);

// Declares `entry`, each MapEntry in the order of insertion. The body may remove that entry, and no other.
#define map_each(entry, map)                                                                                           \
    for (MapEntry * (entry) = (map)->oldest, *entry##_next; (entry) && (entry##_next = (entry)->newer, 1);             \
         (entry) = entry##_next)
