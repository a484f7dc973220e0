// The StdOut and File collectors, which read a file line by line.
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/collectors/formats.h"
#include "server/collectors/tail.h"

enum { QUOTED_BYTES = 200, QUOTED_BEFORE_NAME = 60 };
#define STEP_TIME (20 * MILLISECOND) // costly filters end a step early

typedef struct {
    char *path;
    Tail tail;
    bool is_json;
    Filters *filters;
    char *advice; // what would match
} LineReader;

static const char *skip_terminal_code(const char *at, const char *end) {
    if (at < end && *at == ']') { // a title or link, up to BEL or the next escape
        while (at < end && *at != '\a' && *at != '\x1b')
            at++;
        return at;
    }
    unsigned char first_final = '0';
    if (at < end && *at == '[') {
        first_final = '@';
        at++;
    }
    while (at < end && (unsigned char)*at >= ' ' && (unsigned char)*at < first_final)
        at++;
    return at + (at < end);
}

// Drops a BOM and terminal codes; other control characters become spaces.
static void clean_line(const char *at, const char *end, Buffer *line) {
    buffer_truncate(line, 0);
    if (end - at >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0)
        at += 3;
    while (at < end) {
        const char *plain = at;
        while (at < end && ((unsigned char)*at >= ' ' || *at == '\t'))
            at++;
        buffer_append(line, plain, at - plain);
        if (at == end)
            break;
        if (*at++ == '\x1b')
            at = skip_terminal_code(at, end);
        else
            buffer_add_char(line, ' ');
    }
}

// The line of a step that came nearest to reporting the objective.
typedef struct {
    HintRank rank;
    char quote[QUOTED_BYTES + 1];
} NearMiss;

static void consider_line(NearMiss *miss, const MetricSink *sink, const char *line) {
    const char *objective = sink->names[0], *exact = strstr(line, objective);
    const char *name = exact ? exact : sink_wants_hint(sink, HINT_SIMILAR) ? strcasestr(line, objective) : NULL;
    HintRank rank = exact && strpbrk(exact + strlen(objective), "0123456789") ? HINT_VALUE
                    : exact                                                   ? HINT_NAME
                    : name                                                    ? HINT_SIMILAR
                                                                              : HINT_OUTPUT;
    if (rank < miss->rank)
        return;
    miss->rank = rank;
    const char *from = name && name - line > QUOTED_BYTES - QUOTED_BEFORE_NAME ? name - QUOTED_BEFORE_NAME : line;
    *(char *)mempcpy(miss->quote, from, strnlen(from, QUOTED_BYTES)) = '\0';
}

static void read_line(LineReader *reader, MetricSink *sink, const char *line) {
    if (reader->is_json) {
        format_read_json(sink, line);
        return;
    }
    Micros time = 0;
    if (isdigit((unsigned char)*line))
        clock_parse(line, &time);
    if (reader->filters)
        filters_read(reader->filters, sink, line, time);
    else
        format_read_pairs(sink, line, time);
}

static const char *line_end(const char *at, const char *end) {
    while ((at += strcspn(at, "\r\n")) < end && !*at)
        at++;
    return at;
}

// Returns the number of bytes used.
static size_t read_chunk(LineReader *reader, MetricSink *sink, const Chunk *chunk) {
    AUTO_BUFFER Buffer line = {0};
    NearMiss miss = {0};
    const char *at = chunk->data, *end = at + chunk->length;
    bool ends_file = sink->finishing && (int64_t)chunk->length == chunk->available;
    for (Micros deadline = clock_steady() + STEP_TIME; at < end;) {
        const char *stop = line_end(at, end);
        if (!reader->tail.skipping && (size_t)(stop - at) > sink->line_limit) {
            sink_problem(sink, "skipped a line longer than the limit of %zu bytes", sink->line_limit);
            reader->tail.skipping = true;
        }
        if (reader->tail.skipping) {
            reader->tail.skipping = stop == end;
        } else if (stop == end && !ends_file) {
            break;
        } else {
            clean_line(at, stop, &line);
            const char *text = buffer_text(&line);
            if (text[strspn(text, " \t")]) {
                read_line(reader, sink, text);
                sink_end_report(sink);
                if (!sink->has_objective)
                    consider_line(&miss, sink, text);
            }
        }
        at = MIN(stop + 1, end);
        if (sink_is_full(sink) || (reader->filters && clock_steady() > deadline))
            break;
    }
    if (miss.rank)
        sink_hint(sink, miss.rank, "the %s line was \"%s\"; %s", miss.rank == HINT_OUTPUT ? "last" : "nearest",
                  miss.quote, reader->advice);
    return at - chunk->data;
}

// The mark that it starts with, or the NULs beside its first two characters.
static bool is_utf16(const Chunk *chunk) {
    const char *bytes = chunk->data;
    return text_starts_with(bytes, "\xFF\xFE") || text_starts_with(bytes, "\xFE\xFF")
               ? chunk->length >= 4 && !bytes[2] != !bytes[3]
               : chunk->length >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
}

static bool read_lines(void *state, MetricSink *sink) {
    LineReader *reader = state;
    sink->watch(sink, reader->path);
    AUTO_CHUNK Chunk chunk = {0};
    size_t most = STEP_BYTES, used = 0;
    // A line that fills the chunk is read again, with room for the longest that is allowed.
    for (; !used; most = sink->line_limit + 1) {
        if (!tail_read(&reader->tail, reader->path, most, &chunk, sink))
            return false;
        if (reader->tail.offset == 0 && is_utf16(&chunk) && !sink->problems)
            sink_problem(sink, "%s is encoded as UTF-16; write it as UTF-8", reader->path);
        used = read_chunk(reader, sink, &chunk);
        if (!used && (int64_t)chunk.length == chunk.available)
            return false;
    }
    tail_advance(&reader->tail, &chunk, used);
    return (int64_t)used < chunk.available;
}

static LineReader *open_lines(char *path, const CollectionRequest *request, const json_t *position, bool is_json) {
    AUTO_FAULTS Faults checked_before = {0};
    LineReader *reader = NEW(LineReader);
    *reader = (LineReader){.path = path,
                           .tail = tail_from_json(position),
                           .is_json = is_json,
                           .filters = filters_compile(request->collector, &checked_before)};
    const char *name = request->names[0];
    const json_t *filter = json_array_get(doc_get(request->collector, "source.filter.metricsFormat"), 0);
    reader->advice = is_json ? text_format("a line such as {\"%s\": 0.5} would match", name)
                     : reader->filters
                         ? text_format("the first group of a metricsFormat filter, such as %s, must capture \"%s\"",
                                       json_string_value(filter), name)
                         : text_format("a line such as \"%s=0.5\" would match", name);
    return reader;
}

static void *open_stdout(const CollectionRequest *request, const json_t *position, MetricSink *sink) {
    char *path = text_format("%s/logs/%s.log", request->attempt_folder, request->primary_log);
    LineReader *reader = open_lines(path, request, position, false);
    sink_hint(sink, HINT_OUTPUT, "the trial printed nothing%s; %s", position ? " more" : "", reader->advice);
    return reader;
}

static bool has_json_format(const json_t *spec) {
    return text_equal(doc_text(spec, "source.fileSystemPath.format"), "JSON");
}

static void *open_file(const CollectionRequest *request, const json_t *position, MetricSink *sink) {
    if (!request->source_path)
        return NULL;
    return open_lines(text_copy(request->source_path), request, position, has_json_format(request->collector));
}

static json_t *lines_position(const void *reader) {
    return tail_to_json(&((const LineReader *)reader)->tail);
}

static void close_lines(void *state) {
    LineReader *reader = state;
    filters_free(reader->filters);
    free(reader->advice);
    free(reader->path);
    free(reader);
}

static void admit_filters(json_t *spec, Faults *faults) {
    filters_free(filters_compile(spec, faults));
}

static void admit_file(json_t *spec, Faults *faults) {
    collector_admit_path(spec, "/var/log/katib/metrics.log", "File", faults);
    if (text_equal(collector_default(spec, "source.fileSystemPath", "format", "TEXT"), "TEXT"))
        admit_filters(spec, faults);
    else if (!has_json_format(spec))
        faults_error(faults, "source.fileSystemPath.format", "must be TEXT or JSON");
    else if (json_array_size(doc_get(spec, "source.filter.metricsFormat")))
        faults_error(faults, "source.filter", "cannot be used with the format JSON");
}

const CollectorType stdout_collector = {
    .name = "StdOut",
    .reads_log = true,
    .sources = {"filter"},
    .admit = admit_filters,
    .open = open_stdout,
    .read = read_lines,
    .position = lines_position,
    .close = close_lines,
};

const CollectorType file_collector = {
    .name = "File",
    .sources = {"fileSystemPath", "filter"},
    .admit = admit_file,
    .mark = tail_mark,
    .open = open_file,
    .read = read_lines,
    .position = lines_position,
    .close = close_lines,
};
