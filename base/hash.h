// Fast hashes for tables and seeds. They are the same in every release, and are no use for secrets.
#pragma once

#include <stddef.h>
#include <stdint.h>

// SplitMix64: neighbouring inputs give unrelated outputs.
static inline uint64_t hash_mix(uint64_t value) {
    value += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

// FNV-1a, mixed.
static inline uint64_t hash_bytes(const void *bytes, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash_mix(hash);
}
