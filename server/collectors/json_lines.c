#include <math.h>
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

static json_t *parse(const char *line, json_error_t *problem) {
    const size_t flags = JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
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

static Measurement read_time_and_step(const json_t *object) {
    Measurement measurement = {0};
    double number;
    const json_t *timestamp = json_object_get(object, "timestamp");
    if (read_number(timestamp, &number))
        measurement.time = value_time(number);
    else if (json_is_string(timestamp))
        clock_parse(json_string_value(timestamp), &measurement.time);
    if (read_number(json_object_get(object, "step"), &number) && number == trunc(number) && fabs(number) <= 0x1p53) {
        measurement.has_step = true;
        measurement.step = (int64_t)number;
    }
    return measurement;
}

void format_read_json(MetricSink *sink, const char *line) {
    json_error_t problem;
    json_auto_t *object = parse(line, &problem);
    if (!json_is_object(object)) {
        sink_problem(sink, "skipped the line \"%.80s\": each line must be one JSON object (%s)", line,
                     object ? "this is a list" : problem.text);
        return;
    }
    Measurement measurement = read_time_and_step(object);
    for (; sink->names[measurement.metric]; measurement.metric++) {
        const json_t *member = json_object_get(object, sink->names[measurement.metric]);
        measurement.value = json_number_value(member);
        if (json_is_number(member))
            sink_add(sink, measurement);
        else if (json_is_string(member))
            value_add(sink, measurement, json_string_value(member), json_string_length(member));
        else if (member && !json_is_null(member))
            sink_problem(sink, "skipped a value of %s that is %s", sink->names[measurement.metric],
                         doc_type_name(member));
    }
}
