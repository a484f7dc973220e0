// The event loop and the workers.
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/workers.h"
#include "tests/unit/unit.h"

typedef struct {
    Loop *loop;
    Buffer events;
    LoopTimer *timers[3];
    int descriptor;
    sem_t done;
} Scene;

static void early(void *argument) {
    buffer_add(&((Scene *)argument)->events, "early ");
}

static void ready(void *argument, int descriptor, uint32_t events) {
    Scene *scene = argument;
    buffer_add(&scene->events, "ready");
    loop_unwatch(scene->loop, descriptor);
    sem_post(&scene->done);
}

static void late(void *argument) {
    Scene *scene = argument;
    Error error;
    buffer_add(&scene->events, "late ");
    if (!loop_watch(scene->loop, scene->descriptor, EPOLLIN, ready, scene, &error))
        sem_post(&scene->done);
}

static void set_timers(void *argument) {
    Scene *scene = argument;
    loop_set_timer(scene->loop, &scene->timers[0], 0, late, scene);
    loop_set_timer(scene->loop, &scene->timers[1], MILLISECOND, early, scene);
    loop_set_timer(scene->loop, &scene->timers[2], 0, early, scene);
    loop_set_timer(scene->loop, &scene->timers[0], 5 * MILLISECOND, late, scene);
    loop_cancel_timer(scene->loop, &scene->timers[2]);
}

static void timers_fire_in_order_unless_replaced_or_cancelled(void **state) {
    AUTO_CLOSE int descriptor = eventfd(1, EFD_CLOEXEC);
    Error error;
    Scene scene = {.loop = loop_start("test", NULL, NULL, &error), .descriptor = descriptor};
    sem_init(&scene.done, 0, 0);
    loop_call(scene.loop, set_timers, &scene);
    sem_wait(&scene.done);
    loop_stop(scene.loop);
    assert_string_equal(buffer_text(&scene.events), "early late ready");
    assert_true(!scene.timers[0] && !scene.timers[1] && !scene.timers[2]);
    buffer_free(&scene.events);
}

static void count(void *counter) {
    ++*(_Atomic int *)counter;
}

static void wait_for(void *semaphore) {
    sem_wait(semaphore);
}

static void release(void *semaphore) {
    sem_post(semaphore);
}

static void a_blocked_task_holds_up_no_other_and_stopping_loses_none(void **state) {
    _Atomic int counter = 0;
    sem_t gate;
    sem_init(&gate, 0, 0);
    Error error;
    Loop *loop = loop_start("test", NULL, NULL, &error);
    Workers *workers = workers_new("test", 2);
    workers_run(workers, wait_for, &gate);
    for (int i = 0; i < 500; i++) {
        workers_run(workers, count, (void *)&counter);
        loop_post(loop, count, (void *)&counter);
    }
    workers_run(workers, release, &gate);
    workers_free(workers);
    loop_stop(loop);
    assert_int_equal(counter, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_in_order_unless_replaced_or_cancelled),
        cmocka_unit_test(a_blocked_task_holds_up_no_other_and_stopping_loses_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
