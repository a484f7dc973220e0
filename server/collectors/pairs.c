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

// Whether a name stands whole from `start` to `end`. One that a quote ends, as in a printed dict, a quote begins.
static bool is_whole_name(const char *line, const char *start, const char *end) {
    return *end == '\'' || *end == '"' ? start > line && start[-1] == *end : starts_name(line, start);
}

// The longest declared name that stands before the separator at `sign`, or -1. *start receives its place.
static int name_before(const MetricSink *sink, const char *line, const char *sign, const char **start) {
    const char *end = sign;
    while (end > line && isblank((unsigned char)end[-1]))
        end--;
    end -= end > line && (end[-1] == '\'' || end[-1] == '"');
    int best = -1;
    *start = end;
    for (int i = 0; sink->names[i]; i++) {
        size_t length = strlen(sink->names[i]);
        if (length <= (size_t)(end - line) && end - length < *start &&
            memcmp(end - length, sink->names[i], length) == 0 && is_whole_name(line, end - length, end)) {
            best = i;
            *start = end - length;
        }
    }
    return best;
}

// Where the word before a name starts, as `val` in "val loss"; the name's own start if there is none.
static const char *qualified_start(const char *line, const char *name) {
    const char *start = name - (name > line && name[-1] == ' ');
    while (start > line && (isalnum((unsigned char)start[-1]) || start[-1] == '_' || start[-1] == '\''))
        start--;
    return isalpha((unsigned char)*start) && (start == line || !strchr("=:.+-", start[-1])) ? start : name;
}

// "train loss=1 val loss=2" gives two values of loss, of which the better would rank the trial.
static void check_mixture(MetricSink *sink, size_t metric, const char *line, const char *name) {
    const char *start = qualified_start(line, name);
    if (start < name)
        sink_skip(sink, metric, "%s mixes several values of one line; to take one, name it in full, as in \"%.*s\"",
                  sink->names[metric], (int)(name - start + strlen(sink->names[metric])), start);
    else if (name > line && strchr("'\"", name[-1]))
        sink_skip(sink, metric, "%s mixes several values of the line \"%.80s\"; print each under a name of its own",
                  sink->names[metric], line);
}

// "3/10" is no number, but as a step it plainly means 3.
static bool is_out_of_total(const char *rest) {
    return *rest == '/' && isdigit((unsigned char)rest[1]);
}

// Returns the end of a plain number, or NULL.
static const char *read_value(MetricSink *sink, Measurement measurement, const char *text) {
    const char *rest = value_scan(text, &measurement.value);
    if (rest)
        measurement.unit = unit_after_number(rest);
    bool is_step = sink->step_metric && measurement.metric == sink->step_metric;
    if (rest && value_continues(rest) && !(is_step && is_out_of_total(rest)))
        value_refuse(sink, measurement.metric, text);
    else if (rest || value_scan_wrapped(text, &measurement.value))
        sink_add(sink, measurement);
    else
        value_refuse_text(sink, measurement.metric, text);
    return rest;
}

void format_read_pairs(MetricSink *sink, const char *line, char separator, Micros time) {
    const char *number_end = NULL;
    for (const char *sign = line, *name; (sign = strchr(sign, separator)); sign++) {
        if (sign[1] == separator) // == and :: are something else
            continue;
        int metric = name_before(sink, line, sign, &name);
        // A line without its end runs into the next, as in "loss=5loss=4".
        if (metric < 0 && number_end && number_end < sign)
            metric = name_before(sink, number_end, sign, &name);
        if (metric < 0)
            continue;
        if (sink_has_met(sink, metric))
            check_mixture(sink, metric, line, name);
        number_end =
            read_value(sink, (Measurement){.metric = metric, .time = time}, sign + 1 + strspn(sign + 1, " \t"));
    }
}

// Spaces, and the bars between a table's cells.
static const char *skip_gap(const char *at) {
    for (;; at += strlen("│")) {
        at += strspn(at, " \t|");
        if (strncmp(at, "│", strlen("│")) != 0)
            return at;
    }
}

const char *pairs_find(const char *line, const char *name, char separator) {
    size_t length = strlen(name);
    for (const char *start = line; length && (start = strstr(start, name)); start++) {
        const char *end = start + length, *sign = end + (*end == '\'' || *end == '"');
        const char *text = separator == ' ' ? skip_gap(sign) : sign + strspn(sign, " \t");
        if (!is_whole_name(line, start, end) || (separator == ' ' ? text == sign : *text != separator))
            continue;
        if (separator != ' ')
            text += 1 + strspn(text + 1, " \t");
        double value;
        if (value_scan(text, &value) || value_scan_wrapped(text, &value))
            return start - (sign > end);
    }
    return NULL;
}
