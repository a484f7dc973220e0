#include "base/workers.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/memory.h"

typedef struct Queued {
    Task *task;
    void *argument;
    STAILQ_ENTRY(Queued) link;
} Queued;

struct Workers {
    const char *name;
    size_t most_threads, unfinished;
    bool closing;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, Queued) queue;
    ARRAY(pthread_t) threads;
};

static void *work(void *argument) {
    Workers *workers = argument;
    pthread_setname_np(pthread_self(), workers->name);
    pthread_mutex_lock(&workers->lock);
    while (!workers->closing || !STAILQ_EMPTY(&workers->queue)) {
        AUTO_FREE Queued *next = STAILQ_FIRST(&workers->queue);
        if (!next) {
            pthread_cond_wait(&workers->changed, &workers->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&workers->queue, link);
        pthread_mutex_unlock(&workers->lock);
        next->task(next->argument);
        pthread_mutex_lock(&workers->lock);
        workers->unfinished--;
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

Workers *workers_new(const char *name, size_t most_threads) {
    Workers *workers = NEW(Workers);
    *workers = (Workers){name, most_threads, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&workers->queue);
    return workers;
}

void workers_run(Workers *workers, Task *task, void *argument) {
    Queued *queued = memory_copy(&(Queued){task, argument}, sizeof *queued);
    pthread_mutex_lock(&workers->lock);
    STAILQ_INSERT_TAIL(&workers->queue, queued, link);
    size_t threads = workers->threads.count;
    pthread_t thread;
    if (++workers->unfinished > threads && threads < workers->most_threads && !workers->closing) {
        if (pthread_create(&thread, NULL, work, workers) == 0)
            array_push(&workers->threads, thread);
        else if (!threads)
            abort(); // as for memory: see base/memory.h
    }
    pthread_cond_signal(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
}

void workers_free(Workers *workers) {
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->closing = true;
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
    array_each (thread, &workers->threads)
        pthread_join(*thread, NULL);
    array_free(&workers->threads);
    free(workers);
}
