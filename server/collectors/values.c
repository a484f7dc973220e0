#include "server/collectors/values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum { QUOTED_VALUE_BYTES = 40 };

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
    return strchr("kKMGTBeE", *rest) && !isalpha((unsigned char)rest[1]);
}

void value_refuse(MetricSink *sink, size_t metric, const char *text) {
    int length = MIN(strcspn(text, " \t"), QUOTED_VALUE_BYTES);
    sink_problem(sink,
                 "skipped the value \"%.*s\" of %s, which could be misread; write a plain number with a decimal "
                 "point, not a decimal comma, separators or a suffix",
                 length, text, sink->names[metric]);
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
    if (!rest || *rest) {
        json_auto_t *valid = doc_string(whole);
        measurement.text = text_copy(json_string_value(valid));
        measurement.value = NAN;
    }
    sink_add(sink, measurement);
}

Micros value_time(double seconds) {
    const double year_10000 = 253402300800;
    return seconds > 0 && seconds < year_10000 ? llround(seconds * SECOND) : 0;
}
