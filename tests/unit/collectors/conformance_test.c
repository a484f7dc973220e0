// What every collector in the registry must do. A trial here reports in every way that there is, so a new collector
// passes only once `report` speaks its format.
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "server/collectors/collector.h"
#include "tests/unit/collectors/rig.h"

static const CollectorType *type;

static char *spec_text(void) {
    return text_format("{'collector': {'kind': '%s', 'customCollector': {'image': 'x'}}}", type->name);
}

static void follow(Rig *rig) {
    AUTO_FREE char *spec = spec_text();
    rig_follow(rig, spec);
}

// Reports the loss 0.7 in round 0, and 0.9 in round 1; event files add further measurements.
static void report(Rig *rig, int endpoint, int round) {
    const char *line = round ? "loss=0.9\n" : "loss=0.7\n";
    append_text(rig->log, line);
    if (text_equal(doc_text(rig->spec, "source.fileSystemPath.kind"), "Directory")) {
        AUTO_BUFFER Buffer events = event_fixture(round ? "simple" : "tensor");
        AUTO_FREE char *path = text_format("%s/tfevents.%d", rig->source, round);
        write_bytes(path, "w", events.data, events.length);
    } else {
        append_text(rig->source, line);
    }
    if (doc_get(rig->spec, "source.httpGet")) {
        free(endpoint_answer(endpoint, "loss 0.7\n"));
        if (round)
            free(endpoint_answer(endpoint, "loss 0.9\n"));
    }
}

static void admitting_twice_changes_nothing(void **state) {
    AUTO_FREE char *text = spec_text();
    json_auto_t *spec = unit_json(text);
    AUTO_FAULTS Faults faults = {0};
    collector_admit(spec, &faults);
    json_auto_t *again = json_deep_copy(spec);
    collector_admit(again, &faults);
    assert_int_equal(faults.list.count, 0);
    assert_true(json_equal(spec, again));
    assert_ptr_equal(collector_find(spec), type);
}

static void silence_ends_with_a_reason(void **state) {
    Rig *rig = *state;
    follow(rig);
    assert_string_equal(rig_finish(rig), "");
    assert_null(rig->problem);
    assert_int_equal(rig->hint != NULL, type->open != NULL);
}

static void measurements_come_as_they_appear_and_count_once(void **state) {
    Rig *rig = *state;
    AUTO_CLOSE int endpoint = endpoint_open(rig);
    follow(rig);
    for (int round = 0; round < 2; round++) {
        report(rig, endpoint, round);
        if (type->open)
            rig_await(rig, rig->count + 1);
        rig_restart(rig);
    }
    const char *measurements = rig_finish(rig), *first = strstr(measurements, "=0.7 ");
    assert_null(rig->hint);
    if (type->open)
        assert_true(first && strstr(first, "=0.9 ") && !strstr(first + 1, "=0.7 "));
    else
        assert_string_equal(measurements, "");
}

static void a_mark_hides_what_was_there(void **state) {
    Rig *rig = *state;
    follow(rig);
    rig_finish(rig);
    if (!doc_get(rig->spec, "source.fileSystemPath")) {
        assert_null(collector_mark(rig->spec, NULL));
        return;
    }
    report(rig, -1, 0);
    rig->cursor = collector_mark(rig->spec, rig->source);
    follow(rig);
    report(rig, -1, 1);
    assert_contains(rig_finish(rig), "=0.9 ");
    assert_null(strstr(rig->measurements.data, "=0.7 "));
}

static void random_bytes_are_survived(void **state) {
    Rig *rig = *state;
    uint64_t seed = 1, noise[20000];
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = unit_random(&seed);
    AUTO_FREE char *path = text_format("%s/tfevents", rig->folder);
    text_assign(&rig->source, path);
    write_bytes(rig->log, "w", noise, sizeof noise);
    write_bytes(rig->source, "w", noise, sizeof noise);
    follow(rig);
    assert_string_equal(rig_finish(rig), "");
    json_auto_t *valid = json_pack("[s?s?]", rig->hint, rig->problem);
    assert_non_null(valid);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(admitting_twice_changes_nothing),
        rig_test(silence_ends_with_a_reason),
        rig_test(measurements_come_as_they_appear_and_count_once),
        rig_test(a_mark_hides_what_was_there),
        rig_test(random_bytes_are_survived),
    };
    int failures = 0;
    for (size_t i = 0; (type = collector_types()[i]); i++) {
        print_message("%s\n", type->name);
        failures += cmocka_run_group_tests_name(type->name, tests, NULL, NULL);
    }
    return failures;
}
