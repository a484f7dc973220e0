#include "server/controller/core/runner_pool.h"

struct RunnerPool {
    RunnerHost host;
    Map open; // by name
};

void runner_pool_open(State *state, RunnerHost host) {
    state->runner_pool = memory_copy(&(struct RunnerPool){host}, sizeof(struct RunnerPool));
}

void runner_pool_close(State *state) {
    AUTO_FREE struct RunnerPool *pool = TAKE(state->runner_pool);
    map_each (entry, &pool->open)
        runner_find(entry->key)->close(entry->value);
    map_free(&pool->open);
}

void *runner_pool_get(State *state, const RunnerType *type, Error *error) {
    struct RunnerPool *pool = state->runner_pool;
    void *runner = map_get(&pool->open, TEXT_KEY(type->name));
    if (!runner && (runner = type->open(state->config, pool->host, error)))
        map_put(&pool->open, TEXT_KEY(type->name), runner);
    return runner;
}
