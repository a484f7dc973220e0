#include "base/yaml.h"

#include <string.h>

#include "base/text.h"
#include "tests/unit/unit.h"

#define PARSED(text, source) parse((text), sizeof(text) - 1, (source))

static json_t *parse(const char *text, size_t length, SourceMap **source) {
    Error error;
    json_t *documents = doc_parse_all(text, length, DOC_DEFAULT_LIMITS, source, &error);
    if (!documents)
        fail_msg("line %d: %s in\n%s", error.line, error.message, text);
    return documents;
}

static void assert_reads(const char *text, const char *expected) {
    json_auto_t *documents = parse(text, strlen(text), NULL), *wanted = unit_json(expected);
    if (!json_equal(documents, wanted))
        fail_msg("%s gave %s", text, doc_to_json(documents));
}

static void assert_refused(const char *text, int line, const char *cause) {
    Error error;
    SourceMap *source;
    assert_null(doc_parse_all(text, strlen(text), DOC_DEFAULT_LIMITS, &source, &error));
    assert_null(source);
    assert_contains(error.message, cause);
    if (line)
        assert_int_equal(error.line, line);
}

static void bare_scalars_are_typed(void **state) {
    assert_reads("[1, -2, 0x10, 0644, 0o17, 1_000, 1.5, 1e-3, .5, 08, True, false, ~, null]",
                 "[[1, -2, 16, 420, 15, 1000, 1.5, 0.001, 0.5, 8.0, true, false, null, null]]");
    assert_reads("[y, n, no, on, .inf, nan, 1e999, 1.2.3, 2024-01-01, 0x, '1', !!str 2, !!int '3']",
                 "[['y', 'n', 'no', 'on', '.inf', 'nan', '1e999', '1.2.3', '2024-01-01', '0x', '1', '2', 3]]");
    assert_reads("1: a\ntrue: b\nempty:", "[{'1': 'a', 'true': 'b', 'empty': null}]");
}

static void empty_documents_are_skipped(void **state) {
    assert_reads("", "[]");
    assert_reads("# nothing\n---\n---\na: 1\n---\n# more\n---\nb: 2\n...\n", "[{'a': 1}, {'b': 2}]");
}

static void own_keys_win_over_merges_and_earlier_merges_over_later(void **state) {
    assert_reads("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: {'<<': *a}",
                 "[{'a': {'x': 1, 'y': 1}, 'b': {'y': 2, 'z': 2}, 'c': {'x': 3, 'y': 1, 'z': 2},"
                 "  'd': {'<<': {'x': 1, 'y': 1}}}]");
    json_auto_t *documents = PARSED("[&a [1], *a]", NULL);
    json_array_clear(json_array_get(json_array_get(documents, 0), 0));
    assert_int_equal(json_array_size(json_array_get(json_array_get(documents, 0), 1)), 1);
}

static void files_as_people_save_them_read_the_same(void **state) {
    const char *expected = "[{'a': '\xC3\xA9', 'b': 'x\\ny\\n'}]";
    assert_reads("\xEF\xBB\xBF"
                 "a: \xC3\xA9\r\nb: |\r\n  x\r\n  y\r\n",
                 expected);
    assert_reads("\xEF\xBB\xBF{\r\n\t\"a\"\r\n\t:\t\"\\u00e9\",\r\n\t\"b\": \"x\\ny\\n\"\r\n}", expected);
    assert_reads("{\"a\": \"\\ud83d\\ude00\"}", "[{'a': '\xF0\x9F\x98\x80'}]");
    assert_reads("{\"a\": 1, # comment\n}", "[{'a': 1}]");
    json_auto_t *documents = PARSED("\xFF\xFE"
                                    "a\0:\0 \0\xE9\0",
                                    NULL);
    assert_string_equal(doc_text(json_array_get(documents, 0), "a"), "\xC3\xA9");
}

static void bad_input_is_refused_with_its_line_and_cause(void **state) {
    assert_refused("a: 1\nb: 2\na: 3", 3, "\"a\" appears twice");
    assert_refused("{\"a\": 1,\n\"a\": 2}", 2, "duplicate");
    assert_refused("{\"a\": 1\n\"b\": 2}", 2, "not valid JSON");
    assert_refused("a:\n\tb: 1", 2, "not tabs");
    assert_refused("a: 1\nb: [x, --c=${trialParameters.c}]", 2, "needs quotes");
    assert_refused("a: 1\nb: caf\xE9\n", 2, "UTF-8");
    assert_refused("a:\xC2\xA0x\nb: 2", 2, "line 1 has a no-break space");
    assert_refused("```yaml\na: 1\n```", 1, "Markdown fence");
    assert_refused("a: &a [*a]", 1, "no anchor &a");
    assert_refused("a: &a 1\n---\nb: *a", 3, "no anchor &a");
    assert_refused("a: {<<: 1}", 1, "merges a mapping");
    assert_refused("a: !python/object x", 1, "tag");
    assert_refused("a: \"\\0\"", 1, "\\0");
    assert_refused("a: {{ b }}", 1, "key must be plain text");
}

static void limits_hold_with_aliases_expanded(void **state) {
    AUTO_BUFFER Buffer nodes = {0}, deep = {0}, chain = {0}, bytes = {0};
    buffer_add(&nodes, "a0: &a0 [1]\n");
    buffer_add(&chain, "a0: &a0 [1]\n");
    for (int i = 1; i < 70; i++) {
        buffer_format(&nodes, "a%d: &a%d [*a%d, *a%d, *a%d]\n", i, i, i - 1, i - 1, i - 1);
        buffer_format(&chain, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    }
    for (int i = 0; i < 100000; i++)
        buffer_add_char(&deep, '[');
    buffer_format(&bytes, "[&a x%*sx, *a, *a, *a, *a]", 1 << 20, "");
    Error error;
    assert_null(doc_parse_all(nodes.data, nodes.length, (DocLimits){1 << 20, 64, 5000}, NULL, &error));
    assert_contains(error.message, "limit of 5000 nodes");
    assert_refused(chain.data, 0, "deeper than the limit of 64");
    assert_refused(deep.data, 1, "deeper than the limit of 64");
    assert_refused(bytes.data, 1, "limit of 4194304 bytes");
}

static void lines_and_spellings_are_kept(void **state) {
    static const char *const texts[] = {
        "\nspec:\n  list:\n    - 0.10\n    - {x: 1e-3}\n  a.b/c: true\n",
        "\n{\"spec\": {\n\t\"list\": [\n0.10,\n{\"x\": 1e-3, \"\\\"]\": []}],\n\"a.b/c\": true}}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        SourceMap *source;
        json_auto_t *documents = parse(texts[i], strlen(texts[i]), &source);
        json_t *document = json_array_get(documents, 0), *list = doc_get(document, "spec.list");
        assert_int_equal(source_line(source, document, "missing"), 2);
        assert_int_equal(source_line(source, document, "spec.list[9].x"), 3);
        assert_int_equal(source_line(source, document, "spec.list[1].x.deeper"), 5);
        assert_int_equal(source_line(source, document, "spec.a.b/c"), 6);
        assert_int_equal(source_line(source, document, "spec[a.b/c]"), 6);
        assert_string_equal(source_spelling(source, json_array_get(list, 0)), "0.10");
        assert_string_equal(source_spelling(source, doc_get(json_array_get(list, 1), "x")), "1e-3");
        source_free(source);
    }
}

static void a_boolean_keeps_its_spelling_through_aliases_and_copies(void **state) {
    SourceMap *source;
    json_auto_t *documents = PARSED("a: &a {x: True}\nb: {<<: *a}", &source);
    json_auto_t *copy = source_copy(source, json_array_get(documents, 0));
    AUTO_FREE char *text = source_text(source, (Slot){doc_get(copy, "b"), "x"});
    assert_string_equal(text, "True");
    source_free(source);
}

static json_t *random_text(uint64_t *seed) {
    static const char *const pieces[] = {"a", " ", "\n", "\r", "\t", ":",    "#", "-",  "'",        "\"",
                                         "1", ".", "e",  "~",  "no", "null", "[", "<<", "\xC2\x85", "\xF0\x9F\x98\x80",
                                         "|", "*", "&",  "\\", "%",  "---",  "!", "_",  "\x1B",     "\xEF\xBB\xBF"};
    AUTO_BUFFER Buffer text = {0};
    for (uint64_t count = unit_random(seed) % 5; count; count--)
        buffer_add(&text, pieces[unit_random(seed) % COUNT_OF(pieces)]);
    return json_string(buffer_text(&text));
}

static json_t *random_value(uint64_t *seed, int depth) {
    uint64_t kind = depth ? unit_random(seed) % (depth < 3 ? 8 : 6) : 7;
    if (kind < 3)
        return random_text(seed);
    if (kind == 3)
        return json_integer((json_int_t)unit_random(seed));
    if (kind == 4)
        return json_real((double[]){1e-5, 0.1, -2.5e300, 1e22}[unit_random(seed) % 4]);
    if (kind == 5)
        return unit_random(seed) % 2 ? json_null() : json_true();
    json_t *container = kind == 6 ? json_array() : json_object();
    for (uint64_t count = unit_random(seed) % 4; count; count--) {
        json_auto_t *key = random_text(seed), *member = random_value(seed, depth + 1);
        if (kind == 6)
            json_array_append(container, member);
        else
            json_object_set(container, json_string_value(key), member);
    }
    return container;
}

static void what_is_written_reads_back_the_same(void **state) {
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        json_auto_t *value = random_value(&seed, 0);
        AUTO_BUFFER Buffer text = {0};
        if (i % 4)
            doc_write_yaml(&text, value);
        else
            doc_write_json(&text, value, i % 8);
        SourceMap *source;
        json_auto_t *documents = parse(text.data, text.length, &source);
        source_free(source);
        if (!json_equal(json_array_get(documents, 0), value))
            fail_msg("%s reads back as %s", text.data, doc_to_json(documents));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_scalars_are_typed),
        cmocka_unit_test(empty_documents_are_skipped),
        cmocka_unit_test(own_keys_win_over_merges_and_earlier_merges_over_later),
        cmocka_unit_test(files_as_people_save_them_read_the_same),
        cmocka_unit_test(bad_input_is_refused_with_its_line_and_cause),
        cmocka_unit_test(limits_hold_with_aliases_expanded),
        cmocka_unit_test(lines_and_spellings_are_kept),
        cmocka_unit_test(a_boolean_keeps_its_spelling_through_aliases_and_copies),
        cmocka_unit_test(what_is_written_reads_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
