#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/collectors/formats.h"
#include "server/collectors/values.h"

// Python's json module writes NaN and the infinities bare, which JSON does not allow.
static char *quote_non_finite(const char *line) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    Buffer out = {0};
    for (bool quoted = false; *line;) {
        size_t word = 0;
        while (word < COUNT_OF(words) && (quoted || !text_starts_with(line, words[word])))
            word++;
        if (word < COUNT_OF(words)) {
            buffer_format(&out, "\"%s\"", words[word]);
            line += strlen(words[word]);
            continue;
        }
        size_t length = *line == '\\' && line[1] ? 2 : 1;
        quoted ^= *line == '"';
        buffer_append(&out, line, length);
        line += length;
    }
    return buffer_detach(&out);
}

static json_t *parse(const char *line, size_t flags, json_error_t *problem) {
    flags |= JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_t *object = json_loads(line, flags, problem);
    if (object)
        return object;
    json_auto_t *valid = doc_string(line);
    AUTO_FREE char *mended = quote_non_finite(json_string_value(valid));
    return json_loads(mended, flags, problem);
}

static bool read_number(const json_t *member, double *value) {
    *value = json_number_value(member);
    return json_is_number(member) || (json_is_string(member) && number_parse(json_string_value(member), value));
}

static void read_object(MetricSink *sink, const json_t *object, Micros time) {
    Measurement measurement = {.time = time};
    double step;
    const json_t *timestamp = json_object_get(object, "timestamp");
    if (timestamp)
        measurement.time = json_is_string(timestamp) ? value_time_of_text(json_string_value(timestamp))
                                                     : value_time(json_number_value(timestamp));
    if (read_number(json_object_get(object, "step"), &step))
        value_set_step(&measurement, step);
    for (; sink->names[measurement.metric]; measurement.metric++) {
        const json_t *member = json_object_get(object, sink->names[measurement.metric]);
        if (json_array_size(member) == 1) // what tolist() makes of a tensor with one element
            member = json_array_get(member, 0);
        measurement.value = json_number_value(member);
        if (json_is_number(member))
            sink_add(sink, measurement);
        else if (json_is_string(member))
            value_add(sink, measurement, json_string_value(member), json_string_length(member));
        else if (member && !json_is_null(member))
            sink_skip(sink, measurement.metric, "skipped a value of %s that is %s", sink->names[measurement.metric],
                      doc_type_name(member));
    }
}

void format_read_json(MetricSink *sink, const char *line) {
    json_error_t problem;
    json_auto_t *object = parse(line, 0, &problem);
    if (json_is_object(object))
        read_object(sink, object, 0);
    else
        sink_problem(sink, "skipped the line \"%.80s\": each line must be one JSON object (%s)", line,
                     object ? "this is a list" : problem.text);
}

// A logger's prefix or a progress bar may stand before the object.
static json_t *find_object(const char *line) {
    const char *start = strchr(line, '{');
    while (start && start[1 + strspn(start + 1, " ")] != '"')
        start = strchr(start + 1, '{');
    return start ? parse(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

void format_find_json(MetricSink *sink, const char *line, Micros time) {
    json_auto_t *object = find_object(line);
    if (object)
        read_object(sink, object, time);
}

bool json_line_has(const char *line, const char *name) {
    json_auto_t *object = find_object(line);
    return json_object_get(object, name);
}
