#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

// The link that points at the key's entry, or the NULL that ends its chain.
static MapEntry **find_link(const Map *map, const void *key, size_t length) {
    MapEntry **link = &map->buckets[hash_bytes(key, length) & (map->bucket_count - 1)];
    while (*link && ((*link)->length != length || memcmp((*link)->key, key, length) != 0))
        link = &(*link)->chained;
    return link;
}

static void grow(Map *map) {
    free(map->buckets);
    map->bucket_count = map->bucket_count ? 2 * map->bucket_count : 16;
    map->buckets = NEW_ARRAY(MapEntry *, map->bucket_count);
    map_each (entry, map) {
        entry->chained = NULL;
        *find_link(map, entry->key, entry->length) = entry;
    }
}

void *map_get(const Map *map, const void *key, size_t length) {
    MapEntry *entry = map->count ? *find_link(map, key, length) : NULL;
    return entry ? entry->value : NULL;
}

void map_put(Map *map, const void *key, size_t length, void *value) {
    if (map->count == map->bucket_count)
        grow(map);
    MapEntry **link = find_link(map, key, length);
    if (!*link) {
        MapEntry *entry = *link = memory_new(1, sizeof(MapEntry) + length + 1);
        entry->length = length;
        memcpy(entry->key, key, length);
        entry->older = map->newest;
        *(map->newest ? &map->newest->newer : &map->oldest) = entry;
        map->newest = entry;
        map->count++;
    }
    (*link)->value = value;
}

void *map_remove(Map *map, const void *key, size_t length) {
    MapEntry **link = map->count ? find_link(map, key, length) : NULL;
    if (!link || !*link)
        return NULL;
    AUTO_FREE MapEntry *entry = *link;
    *link = entry->chained;
    *(entry->older ? &entry->older->newer : &map->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &map->newest) = entry->older;
    map->count--;
    return entry->value;
}

void map_free(Map *map) {
    map_each (entry, map)
        free(entry);
    free(map->buckets);
    *map = (Map){0};
}
