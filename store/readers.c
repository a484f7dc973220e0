#include "store/readers.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/text.h"

enum { IDLE_READERS = 4 };

struct Readers {
    char *data_folder;
    pthread_mutex_t lock;
    Store *idle[IDLE_READERS];
    size_t idle_count;
};

Readers *readers_new(const char *data_folder) {
    return memory_copy(&(Readers){text_copy(data_folder), PTHREAD_MUTEX_INITIALIZER}, sizeof(Readers));
}

void readers_free(Readers *readers) {
    if (!readers)
        return;
    while (readers->idle_count)
        store_close(readers->idle[--readers->idle_count]);
    free(readers->data_folder);
    free(readers);
}

Store *readers_borrow(Readers *readers, Error *error) {
    pthread_mutex_lock(&readers->lock);
    Store *store = readers->idle_count ? readers->idle[--readers->idle_count] : NULL;
    pthread_mutex_unlock(&readers->lock);
    return store ? store : store_open_reader(readers->data_folder, error);
}

bool readers_return(Readers *readers, Store *store, Error *error) {
    bool ok = store_commit(store, error);
    pthread_mutex_lock(&readers->lock);
    if (readers->idle_count < IDLE_READERS)
        readers->idle[readers->idle_count++] = TAKE(store);
    pthread_mutex_unlock(&readers->lock);
    store_close(store);
    return ok;
}
