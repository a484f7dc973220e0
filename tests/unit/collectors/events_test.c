#include <string.h>

#include "base/file.h"
#include "server/collectors/event_format.h"
#include "tests/unit/collectors/rig.h"

#define EVENTS "{'collector': {'kind': 'TensorFlowEvent'}}"
#define SIMPLE_LOSSES "loss@0=0.9 loss@1=0.5 loss@2=0.25 loss@3=0.125 "

static void put_events(Rig *rig, const char *folder, const char *mode, const char *bytes, size_t length) {
    AUTO_FREE char *path = text_format("%s/%s/events.out.tfevents.1", rig->source, folder);
    write_bytes(path, mode, bytes, length);
}

static const char *collect(Rig *rig, const char *bytes, size_t length) {
    put_events(rig, "train", "w", bytes, length);
    rig_follow(rig, EVENTS);
    return rig_finish(rig);
}

static void scalars_and_tensors_are_read(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer simple = event_fixture("simple"), tensor = event_fixture("tensor"),
                       types = event_fixture("types");
    assert_string_equal(collect(rig, simple.data, simple.length), SIMPLE_LOSSES);
    assert_int_equal(rig->last_time, 1700000003500000);
    assert_string_equal(collect(rig, tensor.data, tensor.length), "loss@10=0.7 loss@20=NaN loss@30=-2.5e-06 ");
    assert_string_equal(collect(rig, types.data, types.length),
                        "loss@0=0.1 loss@1=-3 loss@2=1099511627776 loss@3=0.3 loss@4=0.6 loss@5=1.5 ");
    assert_null(rig->problem);
}

static void a_name_is_a_whole_tag_with_an_optional_folder(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer simple = event_fixture("simple"), tensor = event_fixture("tensor");
    rig->names = (const char *[]){"los", "accuracy", "rain/loss", NULL};
    assert_string_equal(collect(rig, simple.data, simple.length), "");
    assert_contains(rig->hint, "\"loss\" \"loss_scale\" \"val/accuracy\"");
    rig->names = (const char *[]){"val/accuracy", NULL};
    assert_contains(collect(rig, simple.data, simple.length), "val/accuracy@3=0.875 ");

    put_events(rig, "validation", "w", tensor.data, tensor.length);
    rig->names = (const char *[]){"validation/loss", NULL};
    collect(rig, simple.data, simple.length);
    assert_int_equal(rig->count, 3);
    rig->names = (const char *[]){"loss", NULL};
    collect(rig, simple.data, simple.length);
    assert_contains(rig->problem, "name it as in validation/loss");
}

static void a_file_still_being_written_is_followed(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer simple = event_fixture("simple");
    rig_follow(rig, EVENTS);
    put_events(rig, "a/b", "a", simple.data, simple.length - 9);
    rig_await(rig, 3);
    put_events(rig, "a/b", "a", simple.data + simple.length - 9, 9);
    rig_await(rig, 4);
    assert_string_equal(rig_finish(rig), SIMPLE_LOSSES);
    assert_null(rig->problem);
}

static void a_truncated_file_costs_its_last_record(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer simple = event_fixture("simple");
    for (size_t missing = 1; missing < 70; missing += 3) {
        assert_string_equal(collect(rig, simple.data, simple.length - missing), "loss@0=0.9 loss@1=0.5 loss@2=0.25 ");
        assert_contains(rig->problem, "is truncated at byte");
    }
}

static void any_damaged_byte_costs_one_record_at_most(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer simple = event_fixture("simple");
    for (size_t at = 0; at < simple.length; at += 3) {
        simple.data[at] ^= 0x10;
        AUTO_FREE char *measurements = text_copy(collect(rig, simple.data, simple.length));
        simple.data[at] ^= 0x10;
        assert_in_range(rig->count, 3, 4);
        assert_contains(rig->problem, "is corrupt");
        for (char *rest = measurements, *measurement; (measurement = strsep(&rest, " "));)
            assert_contains(SIMPLE_LOSSES, measurement);
    }
}

static void long_files_and_long_damage_take_several_steps(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer simple = event_fixture("simple"), content = {0};
    for (int i = 0; i < 1000; i++) {
        buffer_append(&content, simple.data, simple.length);
        buffer_format(&content, "%*s", i == 500 ? 200000 : 0, "");
    }
    put_events(rig, "train", "w", content.data, content.length);
    rig_follow(rig, EVENTS);
    rig_await(rig, 1);
    rig_restart(rig);
    rig_finish(rig);
    assert_int_equal(rig->count, 4000);
    assert_null(strstr(rig->problem, "more)"));
}

static void count_summary(void *count, const Summary *summary) {
    ++*(size_t *)count;
}

static void mutated_events_stay_within_their_bytes(void **state) {
    AUTO_BUFFER Buffer types = event_fixture("types");
    uint64_t seed = 1, length;
    size_t summaries = 0;
    for (size_t at = 0; at < types.length; at += RECORD_HEADER_BYTES + length + RECORD_FOOTER_BYTES) {
        assert_true(record_header((uint8_t *)types.data + at, &length));
        for (int round = 0; round < 2000; round++) {
            AUTO_FREE uint8_t *event = memory_copy(types.data + at + RECORD_HEADER_BYTES, length);
            event[unit_random(&seed) % length] = unit_random(&seed);
            event_each_summary((Bytes){event, length}, count_summary, &summaries);
        }
    }
    assert_true(summaries > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(scalars_and_tensors_are_read),
        rig_test(a_name_is_a_whole_tag_with_an_optional_folder),
        rig_test(a_file_still_being_written_is_followed),
        rig_test(a_truncated_file_costs_its_last_record),
        rig_test(any_damaged_byte_costs_one_record_at_most),
        rig_test(long_files_and_long_damage_take_several_steps),
        rig_test(mutated_events_stay_within_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
