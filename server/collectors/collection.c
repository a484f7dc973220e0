// Attempts with something to read wait in one queue, and each takes one bounded step in its turn, so a trial that
// floods its log delays the others by a step at most. An attempt whose batch is not yet committed takes no turn.
#include "server/collectors/collection.h"

#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/collectors/peer_logs.h"
#include "server/collectors/tail.h"
#include "server/collectors/trim.h"
#include "server/collectors/watcher.h"

#define POLL_INTERVAL SECOND
#define TRIM_INTERVAL (500 * MILLISECOND)
enum {
    MOST_MEASUREMENTS_IN_FLIGHT = 200000, // over all batches that await their commit
    MOST_UNCOMMITTED_BYTES = 16 << 20,    // of a log without metrics, before its cursor is sent alone
};

struct Collection {
    const Config *config;
    void (*deliver)(void *context, MetricBatch *batch);
    void *context;
    Loop *loop;
    Watcher *watcher;
    Transfers *transfers;
    Map attempts, queue; // by id
    LoopTimer *turn;
    size_t measurements_in_flight;
};

typedef struct {
    MetricSink sink; // first, so that its callbacks find the attempt
    Collection *collection;
    int64_t id;
    const CollectorType *type;
    void *reader;    // NULL if there is nothing to read
    PeerLogs *peers; // NULL unless the reader reads the log
    char *logs_folder, *primary_file, *source_path;
    bool remote;
    Subscriber subscriber;
    LoopTimer *wake_timer, *trim_timer;
    Micros wake_time;
    bool in_flight, abandoned;
    size_t told_problems;
    size_t measurements_in_flight;
    int64_t sent_offset, committed_offset; // in the primary log, if the reader reads it
} Attempt;

static void take_turn(void *argument);

static void schedule_turn(Collection *collection) {
    if (!collection->turn && collection->queue.count &&
        collection->measurements_in_flight < MOST_MEASUREMENTS_IN_FLIGHT)
        loop_set_timer(collection->loop, &collection->turn, 0, take_turn, collection);
}

static void enqueue(void *argument) {
    Attempt *attempt = argument;
    if (attempt->in_flight || map_get(&attempt->collection->queue, ID_KEY(attempt->id)))
        return;
    map_put(&attempt->collection->queue, ID_KEY(attempt->id), attempt);
    schedule_turn(attempt->collection);
}

static void wake(MetricSink *sink, Micros delay) {
    Attempt *attempt = (Attempt *)sink;
    Micros time = clock_steady() + delay;
    if (attempt->wake_timer && attempt->wake_time <= time)
        return;
    attempt->wake_time = time;
    loop_set_timer(attempt->collection->loop, &attempt->wake_timer, delay, enqueue, attempt);
}

static void watch(MetricSink *sink, const char *path) {
    Attempt *attempt = (Attempt *)sink;
    if (sink->finishing)
        return;
    if (attempt->remote || !watcher_add(attempt->collection->watcher, &attempt->subscriber, path))
        wake(sink, POLL_INTERVAL);
}

static bool reads_log(const Attempt *attempt) {
    return attempt->type && attempt->type->source == SOURCE_LOG && attempt->reader;
}

static void trim(void *argument) {
    Attempt *attempt = argument;
    trim_logs(attempt->logs_folder, attempt->collection->config->limits.log_bytes,
              reads_log(attempt) ? attempt->primary_file : NULL, attempt->committed_offset - TAIL_CHECKED_BYTES);
}

static void end_flight(Attempt *attempt) {
    attempt->collection->measurements_in_flight -= attempt->measurements_in_flight;
    attempt->measurements_in_flight = 0;
    attempt->in_flight = false;
    schedule_turn(attempt->collection);
}

static void forget(Attempt *attempt) {
    Collection *collection = attempt->collection;
    map_remove(&collection->attempts, ID_KEY(attempt->id));
    map_remove(&collection->queue, ID_KEY(attempt->id));
    end_flight(attempt);
    loop_cancel_timer(collection->loop, &attempt->wake_timer);
    loop_cancel_timer(collection->loop, &attempt->trim_timer);
    watcher_leave(collection->watcher, &attempt->subscriber);
    if (attempt->reader)
        attempt->type->close(attempt->reader);
    if (attempt->peers)
        peer_logs_close(attempt->peers);
    sink_free(&attempt->sink);
    free(attempt->source_path);
    free(attempt->logs_folder);
    free(attempt->primary_file);
    free(attempt);
}

static void step(Attempt *attempt) {
    Collection *collection = attempt->collection;
    MetricSink *sink = &attempt->sink;
    sink->now = clock_now();
    watch(sink, attempt->logs_folder);
    if (!attempt->trim_timer)
        loop_set_timer(collection->loop, &attempt->trim_timer, TRIM_INTERVAL, trim, attempt);

    bool more = attempt->reader && attempt->type->read(attempt->reader, sink);
    if (attempt->peers)
        more |= peer_logs_read(attempt->peers, sink);
    if (more && attempt->abandoned)
        sink_problem(sink, "the trial was ended before all of its output had been read; the rest is only in its files");
    bool last = sink->finishing && (!more || attempt->abandoned);
    json_auto_t *position = attempt->reader ? attempt->type->position(attempt->reader) : NULL;
    if (attempt->peers)
        json_object_set_new(position, "peers", peer_logs_positions(attempt->peers));
    int64_t offset = reads_log(attempt) ? tail_from_json(position).offset : 0;
    int64_t most_uncommitted = MIN(collection->config->limits.log_bytes / 2, MOST_UNCOMMITTED_BYTES);
    attempt->committed_offset = MIN(attempt->committed_offset, offset); // a trial can empty its own log
    if (!last && !sink->found.measurements.count && sink->problem_kinds == attempt->told_problems &&
        offset - attempt->committed_offset <= most_uncommitted) {
        if (more)
            enqueue(attempt);
        return;
    }
    MetricBatch *batch = sink_take(sink, TAKE(position), last);
    batch->id = attempt->id;
    if (last) {
        trim(attempt);
        forget(attempt);
    } else {
        attempt->in_flight = true;
        attempt->told_problems = sink->problem_kinds;
        attempt->sent_offset = offset;
        attempt->measurements_in_flight = batch->measurements.count;
        collection->measurements_in_flight += batch->measurements.count;
    }
    collection->deliver(collection->context, batch);
}

static void take_turn(void *argument) {
    Collection *collection = argument;
    if (!collection->queue.count || collection->measurements_in_flight >= MOST_MEASUREMENTS_IN_FLIGHT)
        return;
    Attempt *attempt = collection->queue.oldest->value;
    map_remove(&collection->queue, ID_KEY(attempt->id));
    step(attempt);
    schedule_turn(collection);
}

// A call from another thread, on its way to the loop.
typedef struct {
    Collection *collection;
    int64_t id;
    void (*act)(Attempt *attempt);
} Order;

static void acknowledge(Attempt *attempt) {
    attempt->committed_offset = attempt->sent_offset;
    end_flight(attempt);
    enqueue(attempt);
}

static void finish(Attempt *attempt) {
    if (attempt->remote) {
        AUTO_FREE char *in_logs = text_format("%s/", attempt->logs_folder);
        file_revalidate_folders(attempt->source_path ?: in_logs);
    }
    attempt->sink.finishing = true;
    enqueue(attempt);
}

static void abandon(Attempt *attempt) {
    attempt->sink.finishing = attempt->abandoned = true;
    step(attempt);
}

static void carry_out(void *argument) {
    AUTO_FREE Order *order = argument;
    Attempt *attempt = map_get(&order->collection->attempts, ID_KEY(order->id));
    if (attempt) {
        order->act(attempt);
    } else if (order->act == finish) { // never followed, and still owed its answer
        MetricBatch last = {.id = order->id, .last = true};
        order->collection->deliver(order->collection->context, memory_copy(&last, sizeof last));
    }
}

static void post_order(Order order) {
    loop_post(order.collection->loop, carry_out, memory_copy(&order, sizeof order));
}

void collection_acknowledge(Collection *collection, int64_t id) {
    post_order((Order){collection, id, acknowledge});
}

void collection_finish(Collection *collection, int64_t id) {
    post_order((Order){collection, id, finish});
}

void collection_abandon(Collection *collection, int64_t id) {
    post_order((Order){collection, id, abandon});
}

static void add_attempt(void *argument) {
    Attempt *attempt = argument, *earlier = map_get(&attempt->collection->attempts, ID_KEY(attempt->id));
    if (earlier)
        forget(earlier);
    attempt->sink.transfers = attempt->collection->transfers;
    map_put(&attempt->collection->attempts, ID_KEY(attempt->id), attempt);
    enqueue(attempt);
}

void collection_follow(Collection *collection, const CollectionRequest *request) {
    const json_t *position = doc_get(request->cursor, "position");
    Attempt *attempt = NEW(Attempt);
    *attempt = (Attempt){.collection = collection,
                         .id = request->id,
                         .type = collector_find(request->collector),
                         .logs_folder = text_format("%s/logs", request->attempt_folder),
                         .primary_file = text_format("%s.log", request->primary_log ? request->primary_log : ""),
                         .source_path = text_copy(request->source_path),
                         .remote = request->remote,
                         .subscriber = {enqueue, attempt}};
    sink_init(&attempt->sink, request->names, request->cursor);
    attempt->sink.line_limit = collection->config->limits.log_line_bytes;
    attempt->sink.step_metric = request->step_metric;
    attempt->sink.numeric_objective = request->numeric_objective;
    attempt->sink.watch = watch;
    attempt->sink.wake = wake;
    if (attempt->type && attempt->type->open)
        attempt->reader = attempt->type->open(request, position, &attempt->sink);
    if (reads_log(attempt)) {
        attempt->sent_offset = attempt->committed_offset = tail_from_json(position).offset;
        attempt->peers = peer_logs_open(attempt->type, request, doc_get(position, "peers"));
    }
    loop_post(collection->loop, add_attempt, attempt);
}

static void set_up(void *argument) {
    Collection *collection = argument;
    collection->watcher = watcher_new(collection->loop);
    collection->transfers = transfers_new(collection->loop, 0);
}

Collection *collection_start(const Config *config, void (*deliver)(void *context, MetricBatch *batch), void *context,
                             Error *error) {
    Loop *loop = loop_start("collection", NULL, NULL, error);
    if (!loop)
        return NULL;
    Collection *collection = NEW(Collection);
    *collection = (Collection){.config = config, .deliver = deliver, .context = context, .loop = loop};
    loop_post(loop, set_up, collection);
    return collection;
}

static void tear_down(void *argument) {
    Collection *collection = argument;
    map_each (entry, &collection->attempts)
        forget(entry->value);
    map_free(&collection->attempts);
    map_free(&collection->queue);
    loop_cancel_timer(collection->loop, &collection->turn);
    transfers_free(collection->transfers);
    watcher_free(collection->watcher);
}

void collection_stop(Collection *collection) {
    if (!collection)
        return;
    loop_post(collection->loop, tear_down, collection);
    loop_stop(collection->loop);
    free(collection);
}
