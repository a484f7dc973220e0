#include <ctype.h>
#include <string.h>

#include "server/collectors/formats.h"
#include "server/collectors/values.h"

// Whether the character that ends before `at` is a letter or digit. Beyond ASCII, going by its UTF-8 lead byte is
// enough to tell alphabets and ideographs from the symbols that progress bars draw.
static bool follows_word(const char *line, const char *at) {
    const unsigned char *end = (const unsigned char *)at;
    size_t before = at - line;
    if (before < 1 || end[-1] < 0x80)
        return before && isalnum(end[-1]);
    if (before < 2 || end[-1] >= 0xC0)
        return false;
    if (end[-2] >= 0xC0)
        return end[-2] >= 0xC3 && end[-2] < 0xE0;
    return before >= 3 && end[-3] >= 0xE0 && end[-3] <= 0xED && end[-3] != 0xE2 &&
           !(end[-3] == 0xE3 && end[-2] == 0x80);
}

static bool starts_name(const char *line, const char *at) {
    if (at == line)
        return true;
    if (at[-1] == '.')
        return !follows_word(line, at - 1);
    return !strchr("_-/@", at[-1]) && !follows_word(line, at);
}

// The longest declared name that ends at `end`, or -1.
static int name_before(const MetricSink *sink, const char *line, const char *end) {
    int best = -1;
    size_t longest = 0;
    for (int i = 0; sink->names[i]; i++) {
        size_t length = strlen(sink->names[i]);
        if (length > longest && length <= (size_t)(end - line) && memcmp(end - length, sink->names[i], length) == 0 &&
            starts_name(line, end - length)) {
            best = i;
            longest = length;
        }
    }
    return best;
}

void format_read_pairs(MetricSink *sink, const char *line, Micros time) {
    for (const char *sign = line; (sign = strchr(sign, '=')); sign++) {
        const char *name_end = sign, *text = sign + 1 + strspn(sign + 1, " \t");
        while (name_end > line && isblank((unsigned char)name_end[-1]))
            name_end--;
        int metric = name_before(sink, line, name_end);
        double value;
        const char *rest = metric < 0 ? NULL : value_scan(text, &value);
        if (rest && value_continues(rest))
            value_refuse(sink, metric, text);
        else if (rest)
            sink_add(sink, (Measurement){.metric = metric, .value = value, .time = time});
    }
}
