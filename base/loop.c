#include "base/loop.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"

typedef struct {
    Task *task;
    void *argument;
} Posted;

typedef struct {
    LoopReady *ready;
    void *argument;
    uint32_t serial; // tells a stale event from one for a descriptor that reuses the number
} Watch;

struct LoopTimer {
    Posted work;
    Micros due;
    size_t position;
    LoopTimer **slot;
};

struct Loop {
    pthread_t thread;
    int epoll, wakeup;
    Posted after_turn;
    bool stopping;
    Map watches;
    uint32_t serial;
    ARRAY(LoopTimer *) timers; // a heap, soonest first
    pthread_mutex_t lock;      // guards `posted`
    ARRAY(Posted) posted;
};

static void place_timer(Loop *loop, LoopTimer *timer, size_t at) {
    LoopTimer **heap = loop->timers.items;
    for (; at && heap[(at - 1) / 2]->due > timer->due; at = (at - 1) / 2)
        (heap[at] = heap[(at - 1) / 2])->position = at;
    for (size_t child; (child = 2 * at + 1) < loop->timers.count; at = child) {
        child += child + 1 < loop->timers.count && heap[child + 1]->due < heap[child]->due;
        if (heap[child]->due >= timer->due)
            break;
        (heap[at] = heap[child])->position = at;
    }
    (heap[at] = timer)->position = at;
}

void loop_cancel_timer(Loop *loop, LoopTimer **slot) {
    AUTO_FREE LoopTimer *timer = TAKE(*slot);
    if (!timer)
        return;
    LoopTimer *last = loop->timers.items[--loop->timers.count];
    if (last != timer)
        place_timer(loop, last, timer->position);
}

void loop_set_timer(Loop *loop, LoopTimer **slot, Micros delay, Task *task, void *argument) {
    loop_cancel_timer(loop, slot);
    *slot = NEW(LoopTimer);
    **slot = (LoopTimer){.work = {task, argument}, .due = clock_steady() + MAX(delay, 0), .slot = slot};
    array_push(&loop->timers, *slot);
    place_timer(loop, *slot, loop->timers.count - 1);
}

static void run_timers(Loop *loop) {
    for (Micros now = clock_steady(); loop->timers.count && loop->timers.items[0]->due <= now;) {
        Posted work = loop->timers.items[0]->work;
        loop_cancel_timer(loop, loop->timers.items[0]->slot);
        work.task(work.argument);
    }
}

static int milliseconds_to_wait(const Loop *loop) {
    if (!loop->timers.count)
        return -1;
    Micros left = loop->timers.items[0]->due - clock_steady();
    return (MIN(MAX(left, 0), 3600 * SECOND) + MILLISECOND - 1) / MILLISECOND;
}

bool loop_watch(Loop *loop, int descriptor, uint32_t events, LoopReady *ready, void *argument, Error *error) {
    Watch *watch = map_get(&loop->watches, ID_KEY(descriptor));
    uint32_t serial = watch ? watch->serial : ++loop->serial;
    struct epoll_event event = {events, {.u64 = (uint64_t)serial << 32 | (uint32_t)descriptor}};
    if (epoll_ctl(loop->epoll, watch ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, descriptor, &event) != 0)
        return error_errno(error, "cannot watch a descriptor");
    if (!watch)
        map_put(&loop->watches, ID_KEY(descriptor), watch = NEW(Watch));
    *watch = (Watch){ready, argument, serial};
    return true;
}

void loop_unwatch(Loop *loop, int descriptor) {
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, descriptor, NULL);
    free(map_remove(&loop->watches, ID_KEY(descriptor)));
}

void loop_post(Loop *loop, Task *task, void *argument) {
    pthread_mutex_lock(&loop->lock);
    array_push(&loop->posted, {task, argument});
    if (loop->posted.count == 1)
        eventfd_write(loop->wakeup, 1);
    pthread_mutex_unlock(&loop->lock);
}

static void post_semaphore(void *semaphore) {
    sem_post(semaphore);
}

void loop_call(Loop *loop, Task *task, void *argument) {
    sem_t done;
    sem_init(&done, 0, 0);
    loop_post(loop, task, argument);
    loop_post(loop, post_semaphore, &done);
    TEMP_FAILURE_RETRY(sem_wait(&done));
    sem_destroy(&done);
}

static void run_posted(void *argument, int descriptor, uint32_t events) {
    Loop *loop = argument;
    eventfd_read(descriptor, &(eventfd_t){0});
    pthread_mutex_lock(&loop->lock);
    __typeof__(loop->posted) batch = loop->posted;
    loop->posted = (__typeof__(batch)){0};
    pthread_mutex_unlock(&loop->lock);
    array_each (work, &batch)
        work->task(work->argument);
    array_free(&batch);
}

static void *run_loop(void *argument) {
    Loop *loop = argument;
    while (!loop->stopping) {
        struct epoll_event events[256];
        int count = epoll_wait(loop->epoll, events, COUNT_OF(events), milliseconds_to_wait(loop));
        for (int i = 0; i < count; i++) {
            int descriptor = (int)(uint32_t)events[i].data.u64;
            Watch *watch = map_get(&loop->watches, ID_KEY(descriptor));
            if (watch && watch->serial == events[i].data.u64 >> 32)
                watch->ready(watch->argument, descriptor, events[i].events);
        }
        run_timers(loop);
        if (loop->after_turn.task)
            loop->after_turn.task(loop->after_turn.argument);
    }
    return NULL;
}

static void free_loop(Loop *loop) {
    map_each (entry, &loop->watches)
        free(entry->value);
    map_free(&loop->watches);
    array_each (timer, &loop->timers)
        free(*timer);
    array_free(&loop->timers);
    array_free(&loop->posted);
    close(loop->epoll);
    close(loop->wakeup);
    pthread_mutex_destroy(&loop->lock);
    free(loop);
}

Loop *loop_start(const char *name, Task *after_turn, void *argument, Error *error) {
    Loop *loop = NEW(Loop);
    *loop = (Loop){.epoll = epoll_create1(EPOLL_CLOEXEC),
                   .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                   .after_turn = {after_turn, argument},
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!loop_watch(loop, loop->wakeup, EPOLLIN, run_posted, loop, error) ||
        pthread_create(&loop->thread, NULL, run_loop, loop) != 0) {
        error_fill(error, ERROR_SYSTEM, "", "cannot start the %s thread: out of descriptors or threads", name);
        free_loop(loop);
        return NULL;
    }
    pthread_setname_np(loop->thread, name);
    return loop;
}

static void mark_stopping(void *loop) {
    ((Loop *)loop)->stopping = true;
}

void loop_stop(Loop *loop) {
    if (!loop)
        return;
    loop_post(loop, mark_stopping, loop);
    pthread_join(loop->thread, NULL);
    free_loop(loop);
}
