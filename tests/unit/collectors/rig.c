#include "tests/unit/collectors/rig.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

enum { PATIENCE_SECONDS = 60 };

static void deliver(void *context, MetricBatch *batch) {
    Rig *rig = context;
    pthread_mutex_lock(&rig->lock);
    array_push(&rig->batches, batch);
    pthread_cond_signal(&rig->arrived);
    pthread_mutex_unlock(&rig->lock);
}

static void stop(Rig *rig) {
    collection_stop(TAKE(rig->collection));
    array_each (batch, &rig->batches)
        metric_batch_free(*batch);
    array_free(&rig->batches);
}

int rig_setup(void **state) {
    static const char *const names[] = {"loss", "accuracy", NULL};
    unit_make_folder(state);
    Rig *rig = NEW(Rig);
    *rig = (Rig){.folder = *state,
                 .log = text_format("%s/logs/main.log", (char *)*state),
                 .source = text_format("%s/out/deep/metrics", (char *)*state),
                 .config.limits = {.log_line_bytes = 1 << 20, .log_bytes = 1 << 30},
                 .names = names,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .arrived = PTHREAD_COND_INITIALIZER};
    append_text(rig->log, "");
    *state = rig;
    return 0;
}

int rig_teardown(void **state) {
    AUTO_FREE Rig *rig = *state;
    stop(rig);
    json_decref(rig->spec);
    json_decref(rig->cursor);
    buffer_free(&rig->measurements);
    free(rig->log);
    free(rig->source);
    free(rig->problem);
    free(rig->hint);
    return unit_remove_folder((void **)&rig->folder);
}

void rig_restart(Rig *rig) {
    stop(rig);
    rig->collection = collection_start(&rig->config, deliver, rig, &(Error){0});
    collection_follow(rig->collection,
                      &(CollectionRequest){1, rig->spec, rig->names, rig->folder, "main", rig->source, rig->cursor,
                                           rig->remote, rig->step_metric, rig->numeric_objective});
}

void rig_follow(Rig *rig, const char *spec) {
    json_decref(rig->spec);
    rig->spec = unit_json(spec);
    AUTO_FAULTS Faults faults = {0};
    collector_admit(rig->spec, &faults);
    assert_int_equal(faults.errors, 0);
    buffer_truncate(&rig->measurements, 0);
    rig->count = 0;
    rig_restart(rig);
}

MetricBatch *rig_next(Rig *rig) {
    struct timespec deadline = {clock_now() / SECOND + PATIENCE_SECONDS};
    MetricBatch *batch = NULL;
    pthread_mutex_lock(&rig->lock);
    while (!rig->batches.count && pthread_cond_timedwait(&rig->arrived, &rig->lock, &deadline) == 0) {
    }
    if (rig->batches.count) {
        batch = rig->batches.items[0];
        memmove(rig->batches.items, rig->batches.items + 1, --rig->batches.count * sizeof batch);
    }
    pthread_mutex_unlock(&rig->lock);
    assert_non_null(batch);
    return batch;
}

// True for the last batch.
static bool commit_next(Rig *rig) {
    MetricBatch *batch = rig_next(rig);
    array_each (measurement, &batch->measurements) {
        buffer_add(&rig->measurements, rig->names[measurement->metric]);
        if (measurement->has_step)
            buffer_format(&rig->measurements, "@%lld", (long long)measurement->step);
        buffer_format(&rig->measurements, "=%s ",
                      measurement->text ? measurement->text : number_text(measurement->value).text);
        rig->last_time = measurement->time;
        rig->count++;
    }
    json_decref(TAKE(rig->cursor));
    if (batch->cursor && !batch->last) { // through text, as the store keeps it
        AUTO_FREE char *stored = doc_to_json(batch->cursor);
        rig->cursor = json_loads(stored, 0, NULL);
    }
    text_assign(&rig->problem, batch->problem);
    text_assign(&rig->hint, batch->hint);
    bool last = batch->last;
    collection_acknowledge(rig->collection, batch->id);
    metric_batch_free(batch);
    return last;
}

void rig_await(Rig *rig, size_t count) {
    while (rig->count < count)
        commit_next(rig);
}

const char *rig_finish(Rig *rig) {
    collection_finish(rig->collection, 1);
    while (!commit_next(rig)) {
    }
    return buffer_text(&rig->measurements);
}

void write_bytes(const char *path, const char *mode, const void *bytes, size_t length) {
    AUTO_FREE char *folder = text_slice(path, strrchr(path, '/') - path);
    assert_true(file_make_folders(folder, &(Error){0}));
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    fclose(file);
}

void append_text(const char *path, const char *text) {
    write_bytes(path, "a", text, strlen(text));
}

Buffer event_fixture(const char *name) {
    AUTO_FREE char *path = text_format(SOURCE_FOLDER "/tests/unit/collectors/events/%s.tfevents", name);
    Buffer content = {0};
    assert_true(file_read(path, &content, &(Error){0}));
    return content;
}

int endpoint_open(const Rig *rig) {
    int endpoint = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_int_equal(bind(endpoint, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(endpoint, 16), 0);
    getsockname(endpoint, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    AUTO_FREE char *path = text_format("%s/metrics-endpoint", rig->folder);
    AUTO_FREE char *text = text_format("127.0.0.1:%d\n", ntohs(address.sin_port));
    assert_true(file_write_atomically(path, text, strlen(text), &(Error){0}));
    return endpoint;
}

char *endpoint_answer(int endpoint, const char *body) {
    char request[4096];
    for (;;) { // a collection that was stopped may have left a dead connection
        assert_int_equal(poll(&(struct pollfd){endpoint, POLLIN}, 1, PATIENCE_SECONDS * 1000), 1);
        AUTO_CLOSE int client = accept(endpoint, NULL, NULL);
        ssize_t length = read(client, request, sizeof request);
        if (length <= 0 || poll(&(struct pollfd){client, POLLRDHUP}, 1, 0) == 1)
            continue;
        dprintf(client, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n%s", strlen(body), body);
        return text_slice(request, length);
    }
}
