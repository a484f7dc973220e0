// Reads a File or TensorFlowEvent source inside a trial's pod, and pushes the points to the service.
//
// A batch is saved, with its cursor and an idempotency key, before it is sent. A sidecar that is restarted sends the
// saved batch again and reads on from that cursor, so each point counts once.
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/cli/objects.h"
#include "server/cli/print.h"
#include "server/cli/reports.h"
#include "server/cli/signals.h"
#include "server/collectors/collection.h"

#define TERMINATION_LOG "/dev/termination-log" // the kubelet copies it into the pod's status
enum { POINTS_PER_REQUEST = 2000, RETRY_MILLISECONDS = 1000 };

typedef struct {
    Client *client;
    char *state_path, *metrics_path;
    const char *const *names;
    json_t *state; // {cursor, key, reports}
    int signals, batches[2];
    bool terminated;
} Sidecar;

static void hand_over(void *context, MetricBatch *batch) {
    if (write(((Sidecar *)context)->batches[1], &batch, sizeof batch) != sizeof batch)
        abort(); // one batch at most is ever in the pipe
}

// The runner adds it to the trial's message.
static void write_termination_log(const char *remark) {
    AUTO_CLOSE int file = open(TERMINATION_LOG, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (file >= 0)
        dprintf(file, "%s", remark);
}

static void leave_remark(const char *remark) {
    write_termination_log(remark);
    if (*remark)
        fprintf(stderr, "%s\n", remark);
}

// Waits for a signal, and for the descriptor unless it is negative. True if the descriptor is ready.
static bool await(Sidecar *sidecar, int descriptor, int milliseconds) {
    struct pollfd waits[] = {{sidecar->signals, POLLIN}, {descriptor, POLLIN}};
    poll(waits, COUNT_OF(waits), milliseconds);
    sidecar->terminated |= signals_take() != 0;
    return waits[1].revents;
}

// A service that is away or has a full disk is waited for, until the kubelet ends us.
static bool push_part(Sidecar *sidecar, json_t *points, size_t number, Error *error) {
    json_auto_t *document = json_pack("{sO}", "points", points);
    AUTO_FREE char *body = doc_to_json(document);
    AUTO_FREE char *key = text_format("%s-%zu", doc_text(sidecar->state, "key"), number);
    Request request = {.method = "POST", .path = sidecar->metrics_path, .body = body, .idempotency_key = key};
    for (;; await(sidecar, -1, RETRY_MILLISECONDS)) {
        json_auto_t *reply = request_json(sidecar->client, &request, error);
        if (reply || (error->code != ERROR_UNAVAILABLE && error->code != ERROR_NO_SPACE))
            return reply;
        leave_remark(error->message);
    }
}

static bool push_saved(Sidecar *sidecar, Error *error) {
    const json_t *reports = doc_get(sidecar->state, "reports");
    for (size_t first = 0; first < json_array_size(reports); first += POINTS_PER_REQUEST) {
        json_auto_t *part = json_array();
        for (size_t i = first; i < first + POINTS_PER_REQUEST; i++)
            json_array_append(part, json_array_get(reports, i));
        if (!push_part(sidecar, part, first, error))
            return false;
    }
    return true;
}

static bool save(Sidecar *sidecar, json_t *state, Error *error) {
    json_decref(sidecar->state);
    sidecar->state = state;
    AUTO_FREE char *text = doc_to_json(state);
    return file_write_atomically(sidecar->state_path, text, strlen(text), error);
}

static bool save_batch(Sidecar *sidecar, const MetricBatch *batch, Error *error) {
    json_t *reports = reports_of_batch(batch, sidecar->names);
    return save(sidecar,
                json_pack("{sO* so so}", "cursor", batch->cursor, "key",
                          json_sprintf("sidecar-%lld", (long long)clock_now()), "reports", reports),
                error);
}

static bool relay(Sidecar *sidecar, Collection *collection, Error *error) {
    for (bool last = false; !last;) {
        if (sidecar->terminated)
            collection_finish(collection, 0);
        MetricBatch *batch;
        if (!await(sidecar, sidecar->batches[0], -1) || read(sidecar->batches[0], &batch, sizeof batch) != sizeof batch)
            continue;
        bool pushed = save_batch(sidecar, batch, error) && push_saved(sidecar, error);
        if ((last = batch->last))
            leave_remark(batch->hint ?: batch->problem ?: "");
        metric_batch_free(batch);
        if (!pushed)
            return false;
        collection_acknowledge(collection, 0);
    }
    return true;
}

static bool collect(Sidecar *sidecar, CollectionRequest *request, Error *error) {
    write_termination_log("the sidecar was killed before the service had taken its last points"); // until it has
    AUTO_BUFFER Buffer saved = {0};
    if (file_read(sidecar->state_path, &saved, &(Error){0}))
        sidecar->state = json_loads(buffer_text(&saved), 0, NULL);
    if (!push_saved(sidecar, error))
        return false;
    if (pipe2(sidecar->batches, O_CLOEXEC) != 0)
        return error_errno(error, "cannot make a pipe");
    Collection *collection = collection_start(sidecar->client->config, hand_over, sidecar, error);
    if (!collection)
        return false;
    request->cursor = doc_get(sidecar->state, "cursor");
    collection_follow(collection, request);
    bool relayed = relay(sidecar, collection, error);
    collection_stop(collection);
    return relayed;
}

static const char *variable(const char *name) {
    return getenv(name) ? getenv(name) : "";
}

// Replicas share a template, so each has a sidecar, and that of one of them reports.
static bool is_primary_replica(const Arguments *arguments) {
    const char *index = variable(*variable("REPLICA_INDEX") ? "REPLICA_INDEX" : "COMPLETION_INDEX");
    return !*index || text_equal(index, arguments_value(arguments, "replica", "0"));
}

static bool serve_pod(const Arguments *arguments, Sidecar *sidecar, const json_t *collector, Error *error) {
    const char *path = doc_text(collector, "source.fileSystemPath.path");
    AUTO_FREE char *source = *path == '/' ? text_copy(path) : text_format("%s/%s", variable("TRIMPOT_TRIAL_DIR"), path);
    if (arguments_has(arguments, "mark"))
        return save(sidecar, json_pack("{so*}", "cursor", collector_mark(collector, source)), error);
    int step_metric = text_index(arguments_value(arguments, "step-metric", NULL), sidecar->names);
    if (is_primary_replica(arguments))
        return collect(sidecar,
                       &(CollectionRequest){.collector = collector,
                                            .names = sidecar->names,
                                            .attempt_folder = arguments_value(arguments, "state", "."),
                                            .source_path = source,
                                            .step_metric = MAX(step_metric, 0),
                                            .numeric_objective = arguments_has(arguments, "numeric")},
                       error);
    while (!sidecar->terminated)
        await(sidecar, -1, -1);
    return true;
}

static ExitStatus run_sidecar(const Arguments *arguments) {
    int signals = signals_catch();
    AUTO_FREE const char **names = NEW_ARRAY(const char *, arguments->flags.count + 1);
    size_t count = 0;
    array_each (given, &arguments->flags)
        if (text_equal(given->flag->name, "metric"))
            names[count++] = given->value;
    json_auto_t *collector = json_loads(arguments_value(arguments, "collector", ""), 0, NULL);
    if (!count || !doc_text(collector, "source.fileSystemPath.path") || !*variable("TRIMPOT_URL"))
        return arguments_refuse(arguments, "it needs a --metric, a --collector with a path, and TRIMPOT_URL");
    AUTO_CLIENT Client client = {0};
    ExitStatus status = client_open(&client, arguments, OTHERWISE_FAIL);
    if (status != EXIT_OK)
        return status;
    AUTO_FREE char *state_path = text_format("%s/state.json", arguments_value(arguments, "state", "."));
    Address trial = {&kind_trial, variable("TRIMPOT_NAMESPACE"), variable("TRIMPOT_TRIAL")};
    AUTO_FREE char *metrics_path = address_path(trial, "/metrics");
    Sidecar sidecar = {&client, state_path, metrics_path, names, .signals = signals};
    Error error;
    bool served = serve_pod(arguments, &sidecar, collector, &error);
    json_decref(sidecar.state);
    if (!served)
        leave_remark(error.message);
    return served ? EXIT_OK : EXIT_FAILED;
}

const Subcommand sidecar_command = {
    .name = "sidecar",
    .operands = "",
    .summary = "Push a trial's metrics from its files, until stopped",
    .flags = FLAGS(&(Flag){"collector", 0, "JSON", "The metricsCollectorSpec"},
                   &(Flag){"metric", 0, "NAME", "A metric to read; the first is the objective"},
                   &(Flag){"step-metric", 0, "NAME", "The one of them that gives the step"},
                   &(Flag){"numeric", 0, NULL, "Text is no value of the objective"},
                   &(Flag){"state", 0, "DIR", "Where to keep the position over restarts"},
                   &(Flag){"replica", 0, "INDEX", "The replica that reports"},
                   &(Flag){"mark", 0, NULL, "Note what earlier writers left, and exit"}),
    .hidden = true,
    .run = run_sidecar,
};
