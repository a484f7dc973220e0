#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "server/collectors/tail.h"
#include "tests/unit/collectors/rig.h"

#define STDOUT "{}"
#define TEXT_FILE "{'collector': {'kind': 'File'}}"
#define JSON_FILE "{'collector': {'kind': 'File'}, 'source': {'fileSystemPath': {'format': 'JSON'}}}"
#define STYLE(name) "{'source': {'filter': {'style': '" name "'}}}"
#define FILTER(pattern) "{'source': {'filter': {'metricsFormat': ['" pattern "']}}}"

static const char *collect(Rig *rig, const char *spec, const char *text) {
    write_bytes(rig->log, "w", text, strlen(text));
    write_bytes(rig->source, "w", text, strlen(text));
    rig_follow(rig, spec);
    return rig_finish(rig);
}

static void assert_reads(Rig *rig, const char *spec, const char *text, const char *measurements) {
    assert_string_equal(collect(rig, spec, text), measurements);
    assert_null(rig->problem);
}

static void the_whole_number_is_read(void **state) {
    assert_reads(*state, STDOUT, "loss=-2.5e-06\nloss=3E4\nloss=1.e-3\nloss = +.5, accuracy=\t7.\n",
                 "loss=-2.5e-06 loss=30000 loss=0.001 loss=0.5 accuracy=7 ");
    assert_reads(*state, STDOUT, "loss=1,accuracy=95%] loss=0.5. loss=12ms", "loss=1 accuracy=95 loss=0.5 loss=12 ");
}

static void nan_and_infinities_are_kept(void **state) {
    assert_reads(*state, STDOUT, "loss=0.7\nloss=nan\nloss=-Infinity loss=inf",
                 "loss=0.7 loss=NaN loss=-Inf loss=Inf ");
}

static void names_match_whole(void **state) {
    assert_reads(*state, STDOUT, "val/loss=9 val_loss=8 loss=1 val.loss=7 --loss=6 éloss=5 验证loss=4 lossy=3 loss==2",
                 "loss=1 ");
    assert_reads(*state, STDOUT, "loss=5loss=4accuracy=3 top5accuracy=2 loss=1val_loss=0",
                 "loss=5 loss=4 accuracy=3 loss=1 ");
    assert_reads(*state, STDOUT, "INFO:root:loss=1|loss=2 ...loss=3 █loss=4，loss=5",
                 "loss=1 loss=2 loss=3 loss=4 loss=5 ");
    ((Rig *)*state)->names = (const char *[]){"loss", "val loss", "précision@5 (top)", NULL};
    assert_reads(*state, STDOUT, "val loss=1 loss=2 précision@5 (top)=3", "val loss=1 loss=2 précision@5 (top)=3 ");
}

static void terminal_noise_does_not_hide_a_metric(void **state) {
    assert_reads(*state, STDOUT,
                 "\xEF\xBB\xBFloss=1\r\n\x1b[1;32mloss\x1b[0m=\x1b[36m2\x1b(B\x1b[m\n 10%|#| loss=3\r 20%|##| loss=4\r"
                 "\xFF\xFEloss=5\b\b\bloss=6\x1b]0;title\aloss=7",
                 "loss=1 loss=2 loss=3 loss=4 loss=5 loss=6 loss=7 ");
}

static void a_value_that_could_be_misread_is_refused(void **state) {
    Rig *rig = *state;
    const char *values[] = {"0,5",  "1,234.5", "1.234,5", "1.2.3",   "1_000", "3/4",
                            "1:30", "0x1F",    "2.5k",    "1.0D-03", "1e-",   "1\u202f000"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        AUTO_FREE char *text = text_format("loss=%s\naccuracy=1\n", values[i]);
        assert_string_equal(collect(rig, STDOUT, text), "accuracy=1 ");
        assert_contains(rig->problem, values[i]);
    }
    assert_string_equal(collect(rig, FILTER("(loss): ([0-9.]+)"), "loss: 0,5"), "");
    assert_contains(rig->problem, "decimal comma");
    assert_string_equal(collect(rig, JSON_FILE, "{\"loss\": \"0,5\"}"), "");
    assert_contains(rig->problem, "decimal comma");
}

static void the_wrappers_that_python_prints_are_read(void **state) {
    const char *values[] = {"tensor(0.25)",
                            "tensor(0.2500, device='cuda:0', grad_fn=<MseLossBackward0>)",
                            "tensor([[0.25]])",
                            "np.float64(0.25)",
                            "array(0.25, dtype=float32)",
                            "Array([0.25], dtype=float32, weak_type=True)",
                            "tf.Tensor(0.25, shape=(), dtype=float32)",
                            "<tf.Tensor: shape=(), dtype=float32, numpy=0.25>",
                            "Decimal('0.25')",
                            "[0.25]",
                            "(0.25,)",
                            "'0.25'",
                            "\"2.5e-01\""};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        AUTO_FREE char *text = text_format("loss=%s, accuracy=1", values[i]);
        assert_reads(*state, STDOUT, text, "loss=0.25 accuracy=1 ");
        assert_reads(*state, FILTER("(loss|accuracy)=(\\\\S+)"), text, "loss=0.25 accuracy=1 ");
    }
    assert_reads(*state, FILTER("\\u0027(\\\\w+)\\u0027: (\\\\S+)"), "{'loss': 0.31, 'accuracy': 1.0}",
                 "loss=0.31 accuracy=1 ");
}

static void what_is_not_taken_gets_a_message_beside_what_is(void **state) {
    Rig *rig = *state;
    const char *const cases[][3] = {
        {STDOUT, "loss=information", "\"information\""},
        {STDOUT, "loss=None", "\"None\""},
        {STDOUT, "loss=", "not one number"},
        {STDOUT, "loss=−0.5", "−0.5"},
        {STDOUT, "loss=[0.1, 0.2]", "[0.1, 0.2]"},
        {STDOUT, "loss=tensor([0.1000, 0.2000])", "0.2000"},
        {STDOUT, "loss=Fraction(1, 3)", "Fraction"},
        {STDOUT, "loss=log(2)", "log(2)"},
        {STDOUT, "loss='0,5'", "0,5"},
        {STDOUT, "loss: 0.1", "style: colon would"},
        {STDOUT, "{\"loss\": 0.1}", "style: json would"},
        {STDOUT, "final loss 0.1", "\"loss 0.1\""},
        {STDOUT, "│ loss │ 0.1 │", "0.1"},
        {FILTER("(\\\\w+)=(\\\\d+)"), "loss=-0.5", "loss=-0.5"},
        {FILTER("(loss)=.*?(\\\\d[.0-9]*)"), "loss=-0.5", "captures only \"0.5\""},
        {FILTER("(\\\\w+)=(\\\\S+)"), "loss=n/a", "\"n/a\""},
    };
    rig->numeric_objective = true;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = text_format("loss=1\naccuracy=?\naccuracy=1,5\naccuracy 2\n%s\n", cases[i][1]);
        assert_null(strstr(collect(rig, cases[i][0], text) + 1, "loss"));
        assert_contains(rig->problem, cases[i][2]);
    }
    collect(rig, STYLE("json"), "{\"loss\": 1}\n{\"val\": {\"loss\": 2}}");
    assert_contains(rig->problem, "\"loss\": 2");
    collect(rig, STYLE("colon"), "[1]\ttraining's loss: 0.1\tvalid_0's loss: 0.2");
    assert_contains(rig->problem, "as in \"valid_0's loss\"");
}

static void code_that_python_quotes_is_no_metric(void **state) {
    const char *quotes[] = {
        "/a/train.py:7: DeprecationWarning: gap is old\n  loss = 0.25 * gap()\n",
        "\r 10%|#| 1/10/a b/train.py:7: UserWarning: two\nlines\n  model.fit(x, loss=0.25)\n",
        ("Traceback (most recent call last):\n  File \"a.py\", line 3, in <module>\n    loss = 0.25 * gap(\n           "
         "^^^^\n"
         "        accuracy=2)\n  File \"a.py\", line 1, in gap\n    loss = criterion(x)\nValueError: no\n"),
        "[rank0]:   File \"a.py\", line 3, in f\n[rank0]:     loss = 0.25 * gap()\n",
        "╭─ Traceback (most recent call last) ─╮\n│ ❱ 3 │ loss = 0.25 * gap() │\n╰─╯\n",
        "a.py:7: UserWarning: its code is not shown\nloss=2\n",
    };
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        AUTO_FREE char *text = text_format("%s  loss=1", quotes[i]);
        assert_reads(*state, STDOUT, text, i + 1 < COUNT_OF(quotes) ? "loss=1 " : "loss=2 loss=1 ");
    }
    Rig *rig = *state;
    assert_string_equal(collect(rig, STDOUT, "<string>:1: UserWarning: no code\n  loss=2\n  loss=1"), "loss=1 ");
    assert_contains(rig->problem, "\"loss=2\"");
}

static void a_redraw_that_repeats_a_value_is_no_measurement(void **state) {
    assert_reads(*state, STDOUT,
                 "\r1/2 loss=1\r2/2 loss=1 accuracy=5\n\rcheck\x1b[A\r1/2 loss=1 accuracy=6\r2/2 loss=2 accuracy=6\n",
                 "loss=1 accuracy=5 accuracy=6 loss=2 ");
    assert_reads(*state, STDOUT, "loss=nan\rloss=nan\r   \rloss=nan\r", "loss=NaN ");
    assert_reads(*state, STDOUT, "loss=1\nloss=1\r\nloss=1\n\r1/2\r   \rloss=1\n", "loss=1 loss=1 loss=1 loss=1 ");
}

static void a_restart_forgets_neither_redraws_nor_warnings(void **state) {
    Rig *rig = *state;
    rig_follow(rig, STDOUT);
    const char *parts[] = {"loss=1\r", "loss=1\rloss=2 a.py:1: UserWarning: old\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        append_text(rig->log, parts[i]);
        rig_await(rig, i + 1);
        rig_restart(rig);
    }
    append_text(rig->log, "  loss = 3 * x\n");
    assert_string_equal(rig_finish(rig), "loss=1 loss=2 ");
}

static void the_colon_and_json_styles_need_no_filter(void **state) {
    assert_reads(*state, STYLE("colon"),
                 "12:30:01 INFO:root:loss: 1 - val_loss: 9 - accuracy:0.5\n{'loss': '2', 'val loss': 9, \"accuracy\": "
                 "tensor(0.6)}\n"
                 "[3]\ttrain-loss:9\tloss:3+0.1\nloss::Type",
                 "loss=1 accuracy=0.5 loss=2 accuracy=0.6 loss=3 ");
    assert_reads(*state, STYLE("json"),
                 "starting {now}\n{\"loss\": 1, \"step\": 4}\nINFO {a} {\"loss\": [NaN]} done\n[1]",
                 "loss@4=1 loss=NaN ");
}

static void a_missing_objective_names_the_setting_that_would_read_it(void **state) {
    Rig *rig = *state;
    const char *const cases[][3] = {
        {STDOUT, "{'loss': 0.4}", "style: colon"},       {STDOUT, "{\"loss\": 0.4}", "style: json"},
        {STYLE("colon"), "loss=0.4", "style: equals"},   {STYLE("json"), "{'loss': 0.4}", "style: colon"},
        {TEXT_FILE, "epoch,loss\n1,0.4", "format: CSV"}, {JSON_FILE, "loss=0.4", "format: TEXT"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = text_format("%s\nthe loss fell in 3 steps\n", cases[i][1]);
        collect(rig, cases[i][0], text);
        assert_contains(rig->hint, cases[i][2]);
    }
}

static void the_step_goes_first_in_its_report(void **state) {
    Rig *rig = *state;
    rig->names = (const char *[]){"loss", "accuracy", "epoch", NULL};
    rig->step_metric = 2;
    append_text(rig->log, "loss=1 accuracy=2 epoch=3/10\nloss=4\n");
    rig_follow(rig, STDOUT);
    MetricBatch *batch = rig_next(rig);
    const Measurement *found = batch->measurements.items;
    assert_int_equal(batch->measurements.count, 4);
    assert_true(found[0].value == 3 && found[1].value == 1 && found[2].value == 2);
    assert_true(!found[0].same_report && found[1].same_report && found[2].same_report && !found[3].same_report);
    metric_batch_free(batch);
}

static void a_missing_objective_quotes_the_nearest_line(void **state) {
    Rig *rig = *state;
    collect(rig, STDOUT, "start\nloss: 0.4\nusing the loss of cross entropy\ndone\n");
    assert_contains(rig->hint, "the nearest line was \"loss: 0.4\"");
    assert_contains(rig->hint, "a line such as \"loss=0.5\" would match");
    collect(rig, STDOUT, "Loss=1 \xFF\ndone\n");
    assert_contains(rig->hint, "\"Loss=1 \uFFFD\"");
    collect(rig, STDOUT, "");
    assert_contains(rig->hint, "printed nothing");
    collect(rig, STDOUT, "loss: 0.4\nloss=0.4\n");
    assert_null(rig->hint);
    unlink(rig->source);
    rig_follow(rig, TEXT_FILE);
    rig_finish(rig);
    assert_contains(rig->hint, "metrics was never written");
}

static void a_measurement_has_its_timestamp_or_its_arrival_time(void **state) {
    Rig *rig = *state;
    collect(rig, STDOUT, "2023-11-14T22:13:20.25Z loss=1");
    assert_int_equal(rig->last_time, 1700000000250000);
    collect(rig, JSON_FILE, "{\"loss\": 1, \"timestamp\": 1700000000.25}");
    assert_int_equal(rig->last_time, 1700000000250000);
    collect(rig, JSON_FILE, "{\"loss\": 1, \"timestamp\": \"2023-11-14T23:13:20+01:00\"}");
    assert_int_equal(rig->last_time, 1700000000000000);
    Micros before = clock_now();
    collect(rig, STDOUT, "loss=1");
    assert_in_range(rig->last_time, before, clock_now());
}

static void json_numbers_and_strings_count_despite_a_broken_line(void **state) {
    Rig *rig = *state;
    assert_string_equal(collect(rig, JSON_FILE, "{\"loss\": 0.25}\n{\"loss\": 0.\n\n{\"loss\": \"0.2\", \"step\": 7}"),
                        "loss=0.25 loss@7=0.2 ");
    assert_contains(rig->problem, "one JSON object");
    assert_reads(rig, JSON_FILE,
                 "\xEF\xBB\xBF{\"loss\": NaN, \"accuracy\": -Infinity, \"note\": \"\\\" NaN caf\xE9\"}\r\n"
                 "{\"loss\": 1, \"accuracy\": null, \"id\": 123456789012345678901234567890}\r\n",
                 "loss=NaN accuracy=-Inf loss=1 ");
}

static void utf16_is_named_as_the_cause(void **state) {
    Rig *rig = *state;
    const char *files[] = {"\xFF\xFEl\0o\0s\0s\0=\0001\0", "\xFE\xFF\0l\0o\0s\0s\0=\0001", "l\0o\0s\0s\0=\0001\0\n\0"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_bytes(rig->source, "w", files[i], 14);
        rig_follow(rig, i ? TEXT_FILE : JSON_FILE);
        assert_string_equal(rig_finish(rig), "");
        assert_contains(rig->problem, "UTF-16");
    }
}

static void filters_in_re2_style_work(void **state) {
    Rig *rig = *state;
    assert_reads(rig, FILTER("{metricName: ([\\\\w|-]+), metricValue: ((-?\\\\d+)(\\\\.\\\\d+)?)}"),
                 "\xFF{metricName: loss, metricValue: -0.5};{metricName: accuracy, metricValue: 1}",
                 "loss=-0.5 accuracy=1 ");
    rig->names = (const char *[]){"valid_1 auc", "Best-Genotype", NULL};
    assert_reads(rig, FILTER("(\\\\w+\\\\s\\\\w+)\\\\s:\\\\s((-?\\\\d+)(\\\\.\\\\d+)?)"),
                 "Iteration:1, valid_1 auc : 0.75\nvalid_1 auc : 2.5e-06", "valid_1 auc=0.75 valid_1 auc=2.5e-06 ");
    assert_reads(rig, FILTER("([\\\\w-]+)=(Genotype.*)"), "Best-Genotype=Genotype(normal=[1])\r\n",
                 "Best-Genotype=Genotype(normal=[1]) ");
}

static void a_filter_that_runs_away_costs_only_its_line(void **state) {
    Rig *rig = *state;
    assert_string_equal(
        collect(rig, FILTER("((?:\\\\w+)+)=(\\\\d)"), "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa loss=x\nloss=1"),
        "loss=1 ");
    assert_contains(rig->problem, "match limit");
}

static void a_line_past_the_limit_costs_only_itself(void **state) {
    Rig *rig = *state;
    rig->config.limits.log_line_bytes = 200000;
    AUTO_FREE char *text = text_format("%*s\n%*s\nloss=3", 200000, "loss=1", 500000, "loss=2");
    assert_string_equal(collect(rig, STDOUT, text), "loss=1 loss=3 ");
    assert_contains(rig->problem, "limit of 200000 bytes");
    AUTO_FREE char *alone = text_format("%*s\n", 500000, "loss=2");
    collect(rig, STDOUT, alone);
    assert_contains(rig->hint, "too long");
}

static void a_truncated_or_replaced_file_is_read_anew(void **state) {
    Rig *rig = *state;
    rig_follow(rig, TEXT_FILE);
    append_text(rig->source, "loss=0.125\n");
    rig_await(rig, 1);
    write_bytes(rig->source, "w", "loss=2\n", 7);
    rig_await(rig, 2);
    write_bytes(rig->source, "r+", "loss=3\n", 7);
    rig_await(rig, 3);
    AUTO_FREE char *draft = text_format("%s.new", rig->source);
    append_text(draft, "epoch two loss=4\n");
    rename(draft, rig->source);
    rig_await(rig, 4);
    append_text(rig->source, "loss=5\n");
    rig_await(rig, 5);
    assert_string_equal(rig_finish(rig), "loss=0.125 loss=2 loss=3 loss=4 loss=5 ");
}

static void a_history_saved_anew_counts_once(void **state) {
    Rig *rig = *state;
    AUTO_BUFFER Buffer history = {0};
    rig_follow(rig, TEXT_FILE);
    for (int epoch = 1; epoch <= 4; epoch++) {
        buffer_format(&history, "%700s=%d\n", "loss", epoch);
        write_bytes(rig->source, "w", history.data, history.length);
        rig_await(rig, epoch);
    }
    assert_string_equal(rig_finish(rig), "loss=1 loss=2 loss=3 loss=4 ");
}

typedef struct {
    const char *path;
    atomic_bool done;
} Saver;

static void *save_again_and_again(void *argument) {
    Saver *saver = argument;
    while (!saver->done)
        write_bytes(saver->path, "w", "loss=1\n", 7);
    return NULL;
}

static void a_file_emptied_during_a_read_keeps_its_position(void **state) {
    Rig *rig = *state;
    MetricSink sink;
    sink_init(&sink, rig->names, NULL);
    Tail tail = {0};
    AUTO_CHUNK Chunk chunk = {0};
    append_text(rig->source, "loss=1\n");
    assert_true(tail_read(&tail, rig->source, 100, &chunk, &sink));
    tail_advance(&tail, &chunk, chunk.length);
    Saver saver = {rig->source};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, save_again_and_again, &saver), 0);
    for (Micros end = clock_steady() + SECOND / 2; tail.offset && clock_steady() < end;)
        tail_read(&tail, rig->source, 100, &chunk, &sink);
    saver.done = true;
    pthread_join(thread, NULL);
    sink_free(&sink);
    assert_int_equal(tail.offset, 7);
}

static void an_earlier_writer_is_not_credited(void **state) {
    Rig *rig = *state;
    json_auto_t *spec = unit_json(TEXT_FILE);
    const char *modes[] = {"a", "w"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        write_bytes(rig->source, "w", "loss=1\n", 7);
        utimensat(0, rig->source, (struct timespec[]){{1}, {1}}, 0);
        rig->cursor = collector_mark(spec, rig->source);
        write_bytes(rig->source, modes[i], "loss=1\n", 7);
        rig_follow(rig, TEXT_FILE);
        assert_string_equal(rig_finish(rig), "loss=1 ");
    }
    rig->cursor = collector_mark(spec, rig->source);
    rig_follow(rig, TEXT_FILE);
    assert_string_equal(rig_finish(rig), "");
}

static void a_pipe_does_not_hold_up_the_thread(void **state) {
    Rig *rig = *state;
    append_text(rig->source, "");
    unlink(rig->source);
    assert_int_equal(mkfifo(rig->source, 0600), 0);
    rig_follow(rig, TEXT_FILE);
    rig_finish(rig);
    assert_contains(rig->problem, "not a regular file");
}

static void any_split_and_any_restarts_give_the_same_measurements(void **state) {
    Rig *rig = *state;
    uint64_t seed = 1;
    AUTO_BUFFER Buffer text = {0}, expected = {0};
    for (int i = 0; i < 20000; i++) {
        double value = (double)(int64_t)unit_random(&seed) / (double)(unit_random(&seed) >> unit_random(&seed) % 60);
        buffer_format(&text, "val_loss=1 \x1b[1mloss\x1b[0m=%.17g%s", value, &"\r\n"[i % 2]);
        buffer_format(&expected, "loss=%s ", number_text(value).text);
    }
    rig_follow(rig, STDOUT);
    for (size_t at = 0, length; at < text.length; at += length) {
        length = 100 + unit_random(&seed) % 90000;
        length = length < text.length - at ? length : text.length - at;
        write_bytes(rig->log, "a", text.data + at, length);
        rig_await(rig, rig->count + 1);
        if (unit_random(&seed) % 2)
            rig_restart(rig);
    }
    assert_true(text_equal(rig_finish(rig), expected.data));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(the_whole_number_is_read),
        rig_test(nan_and_infinities_are_kept),
        rig_test(names_match_whole),
        rig_test(terminal_noise_does_not_hide_a_metric),
        rig_test(a_value_that_could_be_misread_is_refused),
        rig_test(the_wrappers_that_python_prints_are_read),
        rig_test(what_is_not_taken_gets_a_message_beside_what_is),
        rig_test(code_that_python_quotes_is_no_metric),
        rig_test(a_redraw_that_repeats_a_value_is_no_measurement),
        rig_test(a_restart_forgets_neither_redraws_nor_warnings),
        rig_test(the_colon_and_json_styles_need_no_filter),
        rig_test(a_missing_objective_names_the_setting_that_would_read_it),
        rig_test(the_step_goes_first_in_its_report),
        rig_test(a_missing_objective_quotes_the_nearest_line),
        rig_test(a_measurement_has_its_timestamp_or_its_arrival_time),
        rig_test(json_numbers_and_strings_count_despite_a_broken_line),
        rig_test(utf16_is_named_as_the_cause),
        rig_test(filters_in_re2_style_work),
        rig_test(a_filter_that_runs_away_costs_only_its_line),
        rig_test(a_line_past_the_limit_costs_only_itself),
        rig_test(a_truncated_or_replaced_file_is_read_anew),
        rig_test(a_history_saved_anew_counts_once),
        rig_test(a_file_emptied_during_a_read_keeps_its_position),
        rig_test(an_earlier_writer_is_not_credited),
        rig_test(a_pipe_does_not_hold_up_the_thread),
        rig_test(any_split_and_any_restarts_give_the_same_measurements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
