#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/text.h"
#include "server/collectors/formats.h"
#include "server/collectors/values.h"

enum { MOST_FILTERS = 100, MATCH_STEPS = 1000000, MATCH_HEAP_KIB = 8192, QUOTED_BYTES = 40 };
// PCRE2 counts steps for each starting position anew, so a line also has a time limit.
#define LINE_TIME (200 * MILLISECOND)
enum { CALLOUTS_PER_CLOCK_READING = 1024 };

struct Filters {
    ARRAY(pcre2_code *) codes;
    pcre2_match_context *context;
    pcre2_match_data *match;
    size_t callouts;
    Micros deadline; // of this line; 0 until the clock is first read
};

// Only time spent computing counts, so that a busy machine loses no line.
static Micros thread_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

static int check_deadline(pcre2_callout_block *block, void *argument) {
    Filters *filters = argument;
    if (++filters->callouts % CALLOUTS_PER_CLOCK_READING)
        return 0;
    Micros now = thread_time();
    if (!filters->deadline)
        filters->deadline = now + LINE_TIME;
    return now > filters->deadline ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static pcre2_code *compile(const char *pattern, const char *field, Faults *faults) {
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(problem, cause, sizeof cause);
        faults_error(faults, field, "is not a valid regular expression: %s, at offset %zu", cause, offset);
        return NULL;
    }
    uint32_t groups;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (groups < 2) {
        faults_error(faults, field, "needs two groups in parentheses, the metric's name and then its value");
        pcre2_code_free(code);
        return NULL;
    }
    return code;
}

Filters *filters_compile(const json_t *spec, Faults *faults) {
    const json_t *patterns = doc_get(spec, "source.filter.metricsFormat");
    if (json_array_size(patterns) > MOST_FILTERS) {
        faults_error(faults, "source.filter.metricsFormat", "has more than the limit of %d filters", MOST_FILTERS);
        return NULL;
    }
    AUTO_FREE Filters *filters = NEW(Filters);
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        AUTO_FREE char *field = text_format("source.filter.metricsFormat[%zu]", i);
        const char *pattern = json_string_value(json_array_get(patterns, i));
        pcre2_code *code = compile(pattern ? pattern : "", field, faults);
        if (code)
            array_push(&filters->codes, code);
    }
    if (!filters->codes.count)
        return NULL;
    filters->match = pcre2_match_data_create(3, NULL);
    filters->context = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(filters->context, MATCH_STEPS);
    pcre2_set_heap_limit(filters->context, MATCH_HEAP_KIB);
    pcre2_set_callout(filters->context, check_deadline, filters);
    return TAKE(filters);
}

void filters_free(Filters *filters) {
    if (!filters)
        return;
    array_each (code, &filters->codes)
        pcre2_code_free(*code);
    array_free(&filters->codes);
    pcre2_match_data_free(filters->match);
    pcre2_match_context_free(filters->context);
    free(filters);
}

// Filters also start late: .*(\d\.\d+) takes the 2.5 of -12.5. A hyphen right after the name is no sign.
static const char *number_start(const char *name_end, const char *text) {
    const char *start = text;
    if (!isdigit((unsigned char)*text) && *text != '.')
        return text;
    while (start > name_end &&
           (isdigit((unsigned char)start[-1]) || (start[-1] == '.' && start - 1 > name_end && start[-2] != '.')))
        start--;
    return start - (start - 1 > name_end && start[-1] == '-' && start[-2] != '-');
}

static void read_match(MetricSink *sink, const char *line, const PCRE2_SIZE *spans, Micros time) {
    if (spans[2] == PCRE2_UNSET || spans[4] == PCRE2_UNSET)
        return;
    const char *name = line + spans[2], *name_end = line + spans[3], *text = line + spans[4], *end = line + spans[5];
    while (name < name_end && strchr(" \t", *name))
        name++;
    while (name < name_end && strchr(" \t", name_end[-1]))
        name_end--;
    int metric = sink_find(sink, name, name_end - name);
    if (metric < 0)
        return;
    Measurement measurement = {.metric = metric, .time = time};
    if (text < end && value_scan_wrapped(text, &measurement.value)) { // of which (\S+) may take only the start
        sink_add(sink, measurement);
        return;
    }
    // Filters often stop short of the number: (\d+\.\d+) takes the 2.5 of 2.5e-06, and (\d+) the 0 of 0,5.
    const char *number_end = spans[5] == spans[1] ? value_scan(text, &measurement.value) : NULL;
    if (number_end && number_end > end)
        end = number_end;
    measurement.unit = unit_after_number(end);
    const char *start = number_start(name_end, text);
    if (start < text)
        sink_skip(sink, metric, "skipped the value \"%.*s\" of %s, since the filter captures only \"%.*s\" of it",
                  (int)MIN(end - start, QUOTED_BYTES), start, sink->names[metric], (int)MIN(end - text, QUOTED_BYTES),
                  text);
    else if (number_end == end && !memchr(text, '.', end - text) && value_continues(end))
        value_refuse(sink, metric, text);
    else
        value_add(sink, measurement, text, end - text);
}

static bool mentions_a_metric(const MetricSink *sink, const char *line) {
    for (char **name = sink->names; *name; name++)
        if (strstr(line, *name))
            return true;
    return false;
}

void filters_read(Filters *filters, MetricSink *sink, const char *line, Micros time) {
    if (!mentions_a_metric(sink, line))
        return;
    json_auto_t *valid = doc_string(line);
    line = json_string_value(valid);
    size_t length = json_string_length(valid);
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(filters->match);
    filters->callouts = filters->deadline = 0;
    array_each (code, &filters->codes) {
        for (size_t from = 0; from < length; from = spans[1]) {
            int result = pcre2_match(*code, (PCRE2_SPTR)line, length, from, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY,
                                     filters->match, filters->context);
            if (result < 0) {
                if (result != PCRE2_ERROR_NOMATCH)
                    sink_problem(sink, "skipped a line on which metricsFormat[%td] passed the match limit: %.80s",
                                 code - filters->codes.items, line);
                break;
            }
            read_match(sink, line, spans, time);
        }
    }
}
