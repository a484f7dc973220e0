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

static void watch(Harvest *harvest, const char *path) {
}

static void wake(Harvest *harvest, Micros delay) {
}

void fuzz_harvest_init(Harvest *harvest) {
    harvest_init(harvest, names, NULL);
    harvest->line_limit = 500;
    harvest->now = SECOND;
    harvest->watch = watch;
    harvest->wake = wake;
}

void fuzz_collect(const char *spec, const char *source, const char *file, const uint8_t *data, size_t size) {
    remove(file); // some file systems flush a file that is overwritten
    FILE *saved = fopen(file, "we");
    require(saved && fwrite(data, 1, size, saved) == size && fclose(saved) == 0, "the input can be saved");
    json_auto_t *collector = json_loads(spec, 0, NULL);
    const CollectorType *type = collector_find(collector);
    Harvest harvest;
    fuzz_harvest_init(&harvest);
    CollectionRequest request = {.collector = collector, .names = names, .source_path = source};
    void *reader = type->open(&request, NULL, &harvest);
    for (int pass = 0; pass < 2; pass++) {
        harvest.finishing = pass;
        while (type->read(reader, &harvest))
            continue;
    }
    json_auto_t *position = type->position(reader);
    type->close(reader);

    size_t found = harvest.found.points.count;
    reader = type->open(&request, position, &harvest);
    while (type->read(reader, &harvest))
        continue;
    type->close(reader);
    require(harvest.found.points.count == found, "a resumed reader counts no point twice");
    harvest_free(&harvest);
}
