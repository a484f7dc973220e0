// A treap whose priorities are hashes of the ids, so its expected depth is logarithmic whatever the values are.
#include "algorithms/ranking.h"

#include "base/hash.h"

struct RankingNode {
    Ranked entry;
    size_t size;
    RankingNode *less, *more;
};

int ranked_compare(const void *a, const void *b) {
    const Ranked *left = a, *right = b;
    if (left->value != right->value)
        return left->value < right->value ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static size_t size_of(const RankingNode *node) {
    return node ? node->size : 0;
}

static RankingNode *resized(RankingNode *node) {
    node->size = 1 + size_of(node->less) + size_of(node->more);
    return node;
}

// Every entry of `less` comes before every entry of `more`.
static RankingNode *join(RankingNode *less, RankingNode *more) {
    if (!less || !more)
        return less ? less : more;
    if (hash_mix(less->entry.id) > hash_mix(more->entry.id)) {
        less->more = join(less->more, more);
        return resized(less);
    }
    more->less = join(less, more->less);
    return resized(more);
}

// Parts the tree into what comes before and after `entry`, and drops the entry itself if it is there.
static void split(RankingNode *node, const Ranked *entry, RankingNode **less, RankingNode **more) {
    if (!node) {
        *less = *more = NULL;
        return;
    }
    int order = ranked_compare(&node->entry, entry);
    if (order < 0) {
        split(node->more, entry, &node->more, more);
        *less = resized(node);
    } else if (order > 0) {
        split(node->less, entry, less, &node->less);
        *more = resized(node);
    } else {
        *less = node->less;
        *more = node->more;
        free(node);
    }
}

void ranking_add(Ranking *ranking, Ranked entry) {
    RankingNode *node = NEW(RankingNode), *less, *more;
    *node = (RankingNode){.entry = entry, .size = 1};
    split(ranking->root, &entry, &less, &more);
    ranking->root = join(join(less, node), more);
}

void ranking_remove(Ranking *ranking, Ranked entry) {
    RankingNode *less, *more;
    split(ranking->root, &entry, &less, &more);
    ranking->root = join(less, more);
}

size_t ranking_count(const Ranking *ranking) {
    return size_of(ranking->root);
}

Ranked ranking_at(const Ranking *ranking, size_t position) {
    const RankingNode *node = ranking->root;
    for (size_t before = size_of(node->less); position != before; before = size_of(node->less)) {
        if (position < before) {
            node = node->less;
        } else {
            position -= before + 1;
            node = node->more;
        }
    }
    return node->entry;
}

static void free_tree(RankingNode *node) {
    if (!node)
        return;
    free_tree(node->less);
    free_tree(node->more);
    free(node);
}

void ranking_free(Ranking *ranking) {
    free_tree(TAKE(ranking->root));
}
