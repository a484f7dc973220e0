#include <string.h>

#include "tests/unit/collectors/rig.h"

#define CSV_FILE "{'collector': {'kind': 'File'}, 'source': {'fileSystemPath': {'format': 'CSV'}}}"

static void save(Rig *rig, const char *text) {
    write_bytes(rig->source, "w", text, strlen(text));
}

static const char *collect(Rig *rig, const char *text) {
    save(rig, text);
    rig_follow(rig, CSV_FILE);
    return rig_finish(rig);
}

static void a_table_reads_the_same_however_it_was_saved(void **state) {
    Rig *rig = *state;
    const char *files[] = {
        "epoch,loss,accuracy\n0,0.5,\n1,0.5,0.75\n",
        "\xEF\xBB\xBFloss,accuracy\r\n0.5,NA\r\n\r\n,\r\n5e-1,0.75",
        "loss,accuracy\r0.5\r0.5,0.75,,\r",
        "Run 7, with loss\n\n\"epoch\"; \"loss\" ;accuracy\n0; 0.5\xC2\xA0;\n1;\"0.5\";0.75\n",
        "note\tloss\taccuracy\n\"two\nlines\t\"\"a\"\"\"\t0.5\t\n5\" disk\ttensor(0.5)\t0.75\n",
        "monitor,loss\nloss,0.5\nloss,accuracy\n0.5,0.75\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(collect(rig, files[i]), "loss=0.5 loss=0.5 accuracy=0.75 ");
        assert_null(rig->problem);
    }
}

static void what_could_be_misread_gets_a_message(void **state) {
    Rig *rig = *state;
    const char *const cases[][2] = {{"epoch,loss\n0,1\n1,0,5\n", "more cells than the header"},
                                    {"epoch;loss\n0;1\n1;0,5\n", "decimal comma"},
                                    {"epoch,loss\n0,1\n1,#DIV/0!\n", "#DIV/0!"},
                                    {"epoch,loss\n0,1\n\"1,2\n2,3\n", "never closed"},
                                    {"loss,loss\n1,\n", "2 columns"}};
    rig->numeric_objective = true;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(collect(rig, cases[i][0]), "loss=1 ");
        assert_contains(rig->problem, cases[i][1]);
    }
    collect(rig, "epoch,Loss\n0,1\n");
    assert_contains(rig->hint, "\"epoch,Loss\"; a header row must have a column named \"loss\"");
    collect(rig, "accuracy,val_loss\n0,1\n");
    assert_contains(rig->hint, "no column is named \"loss\"");
}

static void the_step_column_gives_way_to_a_step_metric(void **state) {
    Rig *rig = *state;
    assert_string_equal(collect(rig, "loss,step,epoch,timestamp\n1,40,2,1700000000\n"), "loss@40=1 ");
    assert_int_equal(rig->last_time, 1700000000 * SECOND);
    rig->names = (const char *[]){"loss", "epoch", NULL};
    rig->step_metric = 1;
    assert_string_equal(collect(rig, "loss,step,epoch\n1,40,2\n"), "epoch=2 loss=1 ");
    assert_string_equal(collect(rig, "loss,epoch\n1,last\n"), "loss=1 ");
    assert_contains(rig->problem, "\"last\" as a value of epoch");
}

static void a_file_written_again_with_a_new_column_counts_once(void **state) {
    Rig *rig = *state;
    save(rig, "epoch,loss\r\n0,1\r\n1,2\r\n");
    rig_follow(rig, CSV_FILE);
    rig_await(rig, 2);
    rig_restart(rig);
    save(rig, "accuracy,epoch,loss\r\n,0,1.0\r\n,1,2.0\r\n0.5,1,\r\n");
    rig_await(rig, 3);
    rig_restart(rig);
    append_text(rig->source, ",2,3\r\n");
    assert_string_equal(rig_finish(rig), "loss=1 loss=2 accuracy=0.5 loss=3 ");
}

static void a_file_with_other_rows_is_read_whole(void **state) {
    Rig *rig = *state;
    save(rig, "loss\n1\n");
    rig_follow(rig, CSV_FILE);
    rig_await(rig, 1);
    save(rig, "loss\n2\n3\n");
    rig_await(rig, 3);
    save(rig, "loss\n4\n");
    assert_string_equal(rig_finish(rig), "loss=1 loss=2 loss=3 loss=4 ");
}

static void rows_appended_to_an_earlier_writers_file_use_its_header(void **state) {
    Rig *rig = *state;
    json_auto_t *spec = unit_json(CSV_FILE);
    save(rig, "accuracy,loss\n9,9\n");
    rig->cursor = collector_mark(spec, rig->source);
    append_text(rig->source, "1,2\n");
    rig_follow(rig, CSV_FILE);
    assert_string_equal(rig_finish(rig), "accuracy=1 loss=2 ");
}

static void any_split_and_any_restarts_give_the_same_measurements(void **state) {
    Rig *rig = *state;
    uint64_t seed = 1;
    AUTO_BUFFER Buffer text = {0}, expected = {0};
    buffer_add(&text, "note,loss\r\n");
    for (int i = 0; i < 9000; i++) {
        buffer_format(&text, "%s,%d\r\n", unit_random(&seed) % 2 ? "\"a,\"\"\n7\"" : "", i);
        buffer_format(&expected, "loss=%d ", i);
    }
    rig_follow(rig, CSV_FILE);
    for (size_t at = 0, length; at < text.length; at += length) {
        length = 100 + unit_random(&seed) % 5000;
        length = length + 100 < text.length - at ? length : text.length - at;
        write_bytes(rig->source, "a", text.data + at, length);
        rig_await(rig, rig->count + 1);
        if (unit_random(&seed) % 2)
            rig_restart(rig);
    }
    assert_true(text_equal(rig_finish(rig), expected.data));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(a_table_reads_the_same_however_it_was_saved),
        rig_test(what_could_be_misread_gets_a_message),
        rig_test(the_step_column_gives_way_to_a_step_metric),
        rig_test(a_file_written_again_with_a_new_column_counts_once),
        rig_test(a_file_with_other_rows_is_read_whole),
        rig_test(rows_appended_to_an_earlier_writers_file_use_its_header),
        rig_test(any_split_and_any_restarts_give_the_same_measurements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
