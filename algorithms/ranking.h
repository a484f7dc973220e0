// Numbers kept in order, with logarithmic insertion, removal and look-up by position. All zeros is an empty ranking.
// Not synchronised.
#pragma once

#include "base/memory.h"

// Ordered by value, which is never NaN, and then by id.
typedef struct {
    double value;
    int64_t id;
} Ranked;

typedef struct RankingNode RankingNode;

typedef struct {
    RankingNode *root;
} Ranking;

// An id appears at most once.
void ranking_add(Ranking *ranking, Ranked entry);
void ranking_remove(Ranking *ranking, Ranked entry);
size_t ranking_count(const Ranking *ranking);
// `position` counts from 0, the least, and is below the count.
Ranked ranking_at(const Ranking *ranking, size_t position);
void ranking_free(Ranking *ranking);

// The same order, for qsort.
int ranked_compare(const void *a, const void *b);
