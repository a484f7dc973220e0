#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static const char *const names[] = {"loss", "val/acc", NULL};

void require(bool holds, const char *promise) {
    if (holds)
        return;
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

char *fuzz_text(const uint8_t *data, size_t size) {
    return text_format("%.*s", (int)size, size ? (const char *)data : "");
}

const Config *fuzz_config(void) {
    static Config *config;
    config = config ?: config_load(NULL, "data", &(Faults){0});
    return config;
}

static void watch(MetricSink *sink, const char *path) {
}

static void wake(MetricSink *sink, Micros delay) {
}

void fuzz_sink_init(MetricSink *sink) {
    sink_init(sink, names, NULL);
    sink->line_limit = 500;
    sink->now = SECOND;
    sink->watch = watch;
    sink->wake = wake;
}

void fuzz_collect(const char *spec, const char *source, const char *file, const uint8_t *data, size_t size) {
    remove(file); // some file systems flush a file that is overwritten
    FILE *saved = fopen(file, "we");
    require(saved && fwrite(data, 1, size, saved) == size && fclose(saved) == 0, "the input can be saved");
    json_auto_t *collector = json_loads(spec, 0, NULL);
    const CollectorType *type = collector_find(collector);
    MetricSink sink;
    fuzz_sink_init(&sink);
    CollectionRequest request = {.collector = collector, .names = names, .source_path = source};
    void *reader = type->open(&request, NULL, &sink);
    for (int pass = 0; pass < 2; pass++) {
        sink.finishing = pass;
        while (type->read(reader, &sink))
            continue;
    }
    json_auto_t *position = type->position(reader);
    type->close(reader);

    size_t found = sink.found.measurements.count;
    reader = type->open(&request, position, &sink);
    while (type->read(reader, &sink))
        continue;
    type->close(reader);
    require(sink.found.measurements.count == found, "a resumed reader counts no measurement twice");
    sink_free(&sink);
}
