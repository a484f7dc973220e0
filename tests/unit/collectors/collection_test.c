#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/unit/collectors/rig.h"

enum { MIB = 1 << 20 };

static void fill(const char *path, const char *line, size_t bytes) {
    AUTO_BUFFER Buffer text = {0};
    while (text.length < bytes)
        buffer_add(&text, line);
    append_text(path, text.data);
}

static int64_t first_kept_byte(const char *path) {
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return lseek(file, 0, SEEK_DATA);
}

static void await_trim(const char *path) {
    for (Micros deadline = clock_steady() + 60 * SECOND; first_kept_byte(path) == 0; usleep(10000))
        assert_true(clock_steady() < deadline);
}

static void follow_another(Rig *rig, int64_t id, const char *log) {
    collection_follow(rig->collection, &(CollectionRequest){id, rig->spec, rig->names, rig->folder, log});
}

static void trimming_spares_what_is_not_committed(void **state) {
    Rig *rig = *state;
    rig->config.limits.log_bytes = MIB / 4;
    AUTO_FREE char *other = text_format("%s/logs/worker.log", rig->folder);
    fill(rig->log, "epoch 1 loss=1 \n", MIB);
    fill(other, "noise\n", MIB);
    rig_follow(rig, "{}");
    await_trim(other);
    assert_int_equal(first_kept_byte(rig->log), 0);
    rig_await(rig, MIB / 32);
    await_trim(rig->log);
    rig_restart(rig);
    rig_finish(rig);
    assert_int_equal(rig->count, MIB / 16);
    assert_in_range(first_kept_byte(rig->log), MIB - MIB / 4, MIB - MIB / 8);
    assert_in_range(first_kept_byte(other), MIB - MIB / 4, MIB - MIB / 8);
}

static void a_log_without_metrics_is_trimmed_too(void **state) {
    Rig *rig = *state;
    rig->config.limits.log_bytes = MIB;
    const char *specs[] = {"{}", "{'collector': {'kind': 'Push'}}"};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        unlink(rig->log);
        fill(rig->log, "nothing to see \n", 4 * MIB);
        rig_follow(rig, specs[i]);
        rig_finish(rig);
        assert_int_equal(first_kept_byte(rig->log), 3 * MIB);
    }
}

static void a_flood_starves_no_other_attempt(void **state) {
    Rig *rig = *state;
    AUTO_FREE char *quiet = text_format("%s/logs/quiet.log", rig->folder);
    append_text(quiet, "loss=2\n");
    fill(rig->log, "loss=1\n", 8 * MIB);
    rig_follow(rig, "{}");
    follow_another(rig, 2, "quiet");
    int floods = 0;
    for (int64_t id = 1; id == 1; floods += id == 1) {
        MetricBatch *batch = rig_next(rig);
        assert_in_range(batch->measurements.count, 1, 2000);
        collection_acknowledge(rig->collection, id = batch->id);
        metric_batch_free(batch);
    }
    assert_in_range(floods, 0, 2);
}

static void an_abandoned_backlog_ends_at_once_and_says_so(void **state) {
    Rig *rig = *state;
    fill(rig->log, "loss=1\n", 8 * MIB);
    rig_follow(rig, "{}");
    metric_batch_free(rig_next(rig));
    collection_abandon(rig->collection, 1);
    MetricBatch *batch = rig_next(rig);
    assert_true(batch->last);
    assert_contains(batch->problem, "before all of its output had been read");
    metric_batch_free(batch);
}

static void a_thousand_attempts_are_followed_at_once(void **state) {
    enum { ATTEMPTS = 1000 };
    Rig *rig = *state;
    rig_follow(rig, "{}");
    for (int id = 2; id <= ATTEMPTS; id++) {
        AUTO_FREE char *folder = text_format("%s/%d", rig->folder, id), *log = text_format("%s/logs/a.log", folder);
        collection_follow(rig->collection, &(CollectionRequest){id, rig->spec, rig->names, folder, "a"});
        AUTO_FREE char *line = text_format("loss=%d\n", id);
        append_text(log, line);
    }
    for (int i = 2; i <= ATTEMPTS; i++) {
        MetricBatch *batch = rig_next(rig);
        assert_int_equal(batch->measurements.count, 1);
        assert_int_equal(batch->measurements.items[0].value, batch->id);
        metric_batch_free(batch);
    }
}

static void a_remote_log_is_polled(void **state) {
    Rig *rig = *state;
    rig->remote = true;
    append_text(rig->log, "loss=1\n");
    rig_follow(rig, "{}");
    rig_await(rig, 1);
    append_text(rig->log, "loss=2\n");
    rig_await(rig, 2);
    assert_string_equal(buffer_text(&rig->measurements), "loss=1 loss=2 ");
}

static void a_finished_attempt_is_not_read_again(void **state) {
    Rig *rig = *state;
    rig_follow(rig, "{}");
    assert_string_equal(rig_finish(rig), "");
    append_text(rig->log, "loss=1\n");
    assert_string_equal(rig_finish(rig), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(trimming_spares_what_is_not_committed),    rig_test(a_log_without_metrics_is_trimmed_too),
        rig_test(a_flood_starves_no_other_attempt),         rig_test(an_abandoned_backlog_ends_at_once_and_says_so),
        rig_test(a_thousand_attempts_are_followed_at_once), rig_test(a_remote_log_is_polled),
        rig_test(a_finished_attempt_is_not_read_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
