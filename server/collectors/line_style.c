#include "server/collectors/line_style.h"

#include <string.h>

#include "base/schema.h"
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/collectors/csv.h"
#include "server/collectors/formats.h"

enum { QUOTED_BEFORE_NAME = 60, QUOTED_PAIR_BYTES = 60 };

const char *const collector_style_names[] = {"equals", "colon", "json", NULL};

static const char *const settings[] = {
    [STYLE_EQUALS] = "source.filter.style: equals",
    [STYLE_COLON] = "source.filter.style: colon",
    [STYLE_JSON] = "source.filter.style: json",
    [STYLE_CSV_FILE] = "a File collector with source.fileSystemPath.format: CSV",
};

static bool has_filters(const json_t *spec) {
    return json_array_size(doc_get(spec, "source.filter.metricsFormat"));
}

LineStyle line_style_of(const json_t *spec) {
    const char *format =
        collector_find(spec) == &file_collector ? doc_text(spec, "source.fileSystemPath.format") : NULL;
    int style = text_index(doc_text(spec, "source.filter.style"), collector_style_names);
    return text_equal(format, "JSON")  ? STYLE_JSON_FILE
           : text_equal(format, "CSV") ? STYLE_CSV_FILE
           : has_filters(spec)         ? STYLE_FILTERS
           : style < 0                 ? STYLE_EQUALS
                                       : (LineStyle)style;
}

void line_style_admit(json_t *spec, bool has_file, Faults *faults) {
    const char *format = has_file ? collector_default(spec, "source.fileSystemPath", "format", "TEXT") : "TEXT";
    bool has_style = doc_get(spec, "source.filter.style");
    if (text_index(format, CHOICES("TEXT", "JSON", "CSV")) < 0)
        faults_error(faults, "source.fileSystemPath.format", "must be TEXT, JSON or CSV");
    else if (!text_equal(format, "TEXT") && (has_style || has_filters(spec)))
        faults_error(faults, "source.filter", "cannot be used with the format %s", format);
    else if (has_style && has_filters(spec))
        faults_error(faults, "source.filter.style", "cannot stand beside metricsFormat; give one of the two");
    else
        filters_free(filters_compile(spec, faults));
}

char *line_style_example(const json_t *spec, const char *name) {
    switch (line_style_of(spec)) {
    case STYLE_EQUALS:
        return text_format("a line such as \"%s=0.5\" would match", name);
    case STYLE_COLON:
        return text_format("a line such as \"%s: 0.5\" would match", name);
    case STYLE_FILTERS:
        return text_format("the first group of a metricsFormat filter, such as %s, must capture \"%s\"",
                           json_string_value(json_array_get(doc_get(spec, "source.filter.metricsFormat"), 0)), name);
    case STYLE_CSV_FILE:
        return text_format("a header row must have a column named \"%s\"", name);
    default:
        return text_format("a line such as {\"%s\": 0.5} would match", name);
    }
}

// The setting, other than `style`, under which the line would give a value of `name`; or NULL.
static const char *setting_for(const char *line, const char *name, LineStyle style) {
    bool reads_json = style == STYLE_JSON || style == STYLE_JSON_FILE;
    if (!reads_json && json_line_has(line, name))
        return style == STYLE_CSV_FILE ? "source.fileSystemPath.format: JSON" : settings[STYLE_JSON];
    LineStyle found = pairs_find(line, name, '=') ? STYLE_EQUALS : pairs_find(line, name, ':') ? STYLE_COLON : style;
    if (found == style)
        return NULL;
    if (style == STYLE_JSON_FILE || style == STYLE_CSV_FILE)
        return found == STYLE_EQUALS ? "source.fileSystemPath.format: TEXT"
                                     : "source.fileSystemPath.format: TEXT with source.filter.style: colon";
    return settings[found];
}

void line_style_report_untaken(LineStyle style, MetricSink *sink, const char *line) {
    for (size_t metric = 0; sink->names[metric]; metric++) {
        const char *name = sink->names[metric], *pair = NULL;
        if (sink_has_met(sink, metric) || !strstr(line, name))
            continue;
        for (const char *separator = "=: "; *separator && !pair; separator++)
            pair = pairs_find(line, name, *separator);
        if (!pair)
            continue;
        const char *setting = setting_for(line, name, style);
        sink_skip(sink, metric, "did not take \"%.*s\" as a value of %s%s%s%s", QUOTED_PAIR_BYTES, pair, name,
                  setting ? "; " : "", setting ? setting : "", setting ? " would" : "");
    }
}

static HintRank rank_of(const char *line, const char *objective, const char **name, bool wants_similar) {
    if ((*name = strstr(line, objective)))
        return strpbrk(*name + strlen(objective), "0123456789") ? HINT_VALUE : HINT_NAME;
    return wants_similar && (*name = strcasestr(line, objective)) ? HINT_SIMILAR : HINT_OUTPUT;
}

void near_miss_consider(NearMiss *miss, LineStyle style, const MetricSink *sink, const char *line) {
    const char *objective = sink->names[0], *name, *setting = NULL;
    HintRank rank = rank_of(line, objective, &name, sink_wants_hint(sink, HINT_SIMILAR));
    if (rank >= HINT_NAME && !sink_has_met(sink, 0))
        setting = setting_for(line, objective, style);
    if (rank >= HINT_NAME && !setting && style != STYLE_CSV_FILE && csv_names_column(line, objective))
        setting = settings[STYLE_CSV_FILE];
    if ((setting ? HINT_SETTING : rank) < miss->rank)
        return;
    miss->rank = setting ? HINT_SETTING : rank;
    miss->setting = setting;
    const size_t room = sizeof miss->quote - 1;
    const char *from =
        name && name > line + strnlen(line, room - QUOTED_BEFORE_NAME) ? name - QUOTED_BEFORE_NAME : line;
    *(char *)mempcpy(miss->quote, from, strnlen(from, room)) = '\0';
}

void near_miss_tell(const NearMiss *miss, MetricSink *sink, const char *example) {
    if (miss->setting)
        sink_hint(sink, miss->rank,
                  "the nearest line was \"%s\"; %s. To read it as it is, give metricsCollectorSpec %s", miss->quote,
                  example, miss->setting);
    else if (miss->rank)
        sink_hint(sink, miss->rank, "the %s line was \"%s\"; %s", miss->rank == HINT_OUTPUT ? "last" : "nearest",
                  miss->quote, example);
}
