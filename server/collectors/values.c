#include "server/collectors/values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/text.h"

enum { QUOTED_VALUE_BYTES = 40, MOST_WRAPPERS = 4, LONGEST_WRAPPER = 200 };

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

const char *value_scan(const char *text, double *value) {
    const char *start = text + (*text == '-' || *text == '+');
    if (isspace((unsigned char)*text))
        return NULL;
    if (start[0] == '0' && (start[1] == 'x' || start[1] == 'X')) { // strtod would read it as hexadecimal
        *value = 0;
        return start + 1;
    }
    char *end;
    *value = strtod(text, &end);
    bool is_word = isalpha((unsigned char)*start);
    return end == text || (is_word && (isalnum((unsigned char)*end) || *end == '_')) ? NULL : end;
}

bool value_continues(const char *rest) {
    // The last three are a no-break space, a narrow one and an apostrophe.
    static const char *const separators[] = {
        ",", ".", "_", "'", "/", ":", "D-", "D+", "d-", "d+", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    if (!*rest || *rest == ' ')
        return false;
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (text_starts_with(rest, separators[i]) && is_digit(rest[strlen(separators[i])]))
            return true;
    if (*rest == 'x' || *rest == 'X')
        return isxdigit((unsigned char)rest[1]);
    return unit_starts_compound(rest) || (strchr("kKMGTBeE", *rest) && !isalpha((unsigned char)rest[1]));
}

// The length of `tensor(` or `np.float32(` at the start of `text`, or 0. Other calls, such as log(2), compute
// something.
static size_t constructor_length(const char *text) {
    static const char *const endings[] = {"tensor", "array", "decimal", "float", "double", "half", "int"};
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '.' || text[length] == '_')
        length++;
    if (text[length] != '(')
        return 0;
    size_t end = length;
    while (end && is_digit(text[end - 1]))
        end--;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (end >= strlen(endings[i]) &&
            strncasecmp(text + end - strlen(endings[i]), endings[i], strlen(endings[i])) == 0)
            return length + 1;
    return 0;
}

// After the value in a call: `)`, or keywords such as `, shape=(), dtype=float32)`. Returns the end, or NULL.
static const char *close_call(const char *at) {
    if (*at == ',') {
        at += 1 + strspn(at + 1, " ");
        if (*at != ')' && at[strspn(at, "abcdefghijklmnopqrstuvwxyz_")] != '=')
            return NULL;
    } else if (*at != ')') {
        return NULL;
    }
    for (int open = 1, count = 0; *at && count < LONGEST_WRAPPER; at++, count++)
        if (!(open += (*at == '(') - (*at == ')')))
            return at + 1;
    return NULL;
}

static const char *scan_inside(const char *text, double *value, int depth) {
    if (text_starts_with(text, "<tf.")) { // <tf.Tensor: shape=(), dtype=float32, numpy=0.4>
        const char *field = memmem(text, strnlen(text, LONGEST_WRAPPER), "numpy=", strlen("numpy="));
        const char *end =
            field && depth < MOST_WRAPPERS ? scan_inside(field + strlen("numpy="), value, depth + 1) : NULL;
        return end && *end == '>' ? end + 1 : NULL;
    }
    size_t opening = *text && strchr("(['\"", *text) ? 1 : constructor_length(text);
    if (!opening || depth == MOST_WRAPPERS)
        return depth ? value_scan(text, value) : NULL;
    const char *end = scan_inside(text + opening + strspn(text + opening, " "), value, depth + 1);
    if (!end)
        return NULL;
    end += strspn(end, " %");
    char open = text[opening - 1];
    return open == '(' ? close_call(end) : *end == (open == '[' ? ']' : open) ? end + 1 : NULL;
}

const char *value_scan_wrapped(const char *text, double *value) {
    return scan_inside(text, value, 0);
}

void value_refuse(MetricSink *sink, size_t metric, const char *text) {
    int length = MIN(strcspn(text, " \t"), QUOTED_VALUE_BYTES);
    sink_skip(sink, metric,
              "skipped the value \"%.*s\" of %s, which could be misread; write a plain number with a decimal "
              "point, not a decimal comma, separators or a suffix",
              length, text, sink->names[metric]);
}

void value_refuse_text(MetricSink *sink, size_t metric, const char *text) {
    sink_skip(sink, metric, "skipped \"%.*s\" as a value of %s, since it is not one number", QUOTED_VALUE_BYTES, text,
              sink->names[metric]);
}

void value_add(MetricSink *sink, Measurement measurement, const char *text, size_t length) {
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!length)
        return;
    AUTO_FREE char *whole = text_slice(text, length);
    const char *rest = value_scan(whole, &measurement.value);
    if (rest && value_continues(rest)) {
        value_refuse(sink, measurement.metric, whole);
        return;
    }
    rest = rest ? rest : value_scan_wrapped(whole, &measurement.value);
    // A filter's (\S+) takes along the punctuation after a number.
    if (!rest || rest[strspn(rest, "%.,;)]}'\" ")]) {
        if (measurement.metric ? measurement.metric == sink->step_metric : sink->numeric_objective) {
            value_refuse_text(sink, measurement.metric, whole);
            return;
        }
        if (sink->numeric_objective && strpbrk(whole, "0123456789"))
            sink_skip(sink, measurement.metric, "kept the value \"%.*s\" of %s as text, since it is not one number",
                      QUOTED_VALUE_BYTES, whole, sink->names[measurement.metric]);
        json_auto_t *valid = doc_string(whole);
        measurement.text = text_copy(json_string_value(valid));
        measurement.value = NAN;
    } else if (*rest) {
        measurement.unit = unit_after_number(rest);
    }
    sink_add(sink, measurement);
}

Micros value_time(double seconds) {
    const double year_10000 = 253402300800;
    return seconds > 0 && seconds < year_10000 ? llround(seconds * SECOND) : 0;
}

Micros value_time_of_text(const char *text) {
    double seconds;
    Micros time = 0;
    if (number_parse(text, &seconds))
        return value_time(seconds);
    clock_parse(text, &time);
    return time;
}

void value_set_step(Measurement *measurement, double step) {
    measurement->has_step = step == trunc(step) && fabs(step) <= 0x1p53;
    measurement->step = measurement->has_step ? (int64_t)step : 0;
}
