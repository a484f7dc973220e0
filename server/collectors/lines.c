// The StdOut and File collectors, which read a file line by line.
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/collectors/csv.h"
#include "server/collectors/echoes.h"
#include "server/collectors/formats.h"
#include "server/collectors/line_style.h"
#include "server/collectors/tail.h"

#define STEP_TIME (20 * MILLISECOND) // costly filters end a step early

// What a terminal would show where the next text goes.
typedef enum {
    ROW_NEW,
    ROW_DRAWN, // the text before a carriage return
    ROW_WIPED, // that, overwritten with spaces, as a progress bar does to let a printed line pass
} Row;

typedef struct {
    char *path;
    Tail tail;
    LineStyle style;
    Filters *filters;
    CsvTable *table;
    Echoes echoes;
    Row row;
    char *example; // of what would match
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

static void read_text(LineReader *reader, MetricSink *sink, const char *line) {
    Micros time = 0;
    if (isdigit((unsigned char)*line))
        clock_parse(line, &time);
    if (reader->filters)
        filters_read(reader->filters, sink, line, time);
    else if (reader->style == STYLE_JSON)
        format_find_json(sink, line, time);
    else
        format_read_pairs(sink, line, reader->style == STYLE_COLON ? ':' : '=', time);
}

// What was taken for quoted code may be a report after all, if it ends in a plain number.
static void report_echoed(MetricSink *sink, const char *echo) {
    for (size_t metric = 0; sink->names[metric]; metric++) {
        const char *name = sink->names[metric], *pair = pairs_find(echo, name, '=') ?: pairs_find(echo, name, ':');
        if (pair && !strpbrk(pair + strlen(name), "*()["))
            sink_skip(sink, metric,
                      "did not take \"%.60s\" as a value of %s, since it is part of a warning or traceback", pair,
                      name);
    }
}

// False if the file must be read from the top again.
static bool read_line(LineReader *reader, MetricSink *sink, Buffer *line, NearMiss *miss) {
    if (reader->table) {
        if (!csv_read(reader->table, sink, line->data))
            return false;
        if (csv_has_header(reader->table))
            return true;
    } else if (reader->style == STYLE_JSON_FILE) {
        format_read_json(sink, line->data);
    } else {
        size_t own = echoes_pass(&reader->echoes, line->data, line->length);
        bool is_all_own = own == line->length;
        if (!is_all_own)
            report_echoed(sink, line->data + own);
        buffer_truncate(line, own);
        if (!own)
            return true;
        read_text(reader, sink, line->data);
        if (is_all_own && sink_has_met(sink, 0)) // so a warning that quoted no code is over
            reader->echoes = (Echoes){0};
    }
    if (!sink->has_objective)
        near_miss_consider(miss, reader->style, sink, line->data);
    line_style_report_untaken(reader->style, sink, line->data);
    return true;
}

static const char *line_end(const LineReader *reader, const char *at, const char *end) {
    if (reader->table && !reader->tail.skipping)
        return csv_record_end(at, end);
    while ((at += strcspn(at, "\r\n")) < end && !*at)
        at++;
    return at;
}

// Whether the text from `at` to the line end at `stop` is drawn over earlier text.
static bool pass_row(LineReader *reader, const char *at, const char *stop) {
    bool redraws = reader->row == ROW_DRAWN || (reader->row == ROW_WIPED && *stop == '\r');
    bool wipes = stop > at && at + strspn(at, " ") == stop;
    reader->row = *stop != '\r' ? ROW_NEW : wipes ? ROW_WIPED : ROW_DRAWN;
    return redraws && reader->style != STYLE_JSON_FILE && !reader->table;
}

static void skip_long_line(LineReader *reader, MetricSink *sink) {
    sink_problem(sink, "skipped a line longer than the limit of %zu bytes", sink->line_limit);
    sink_hint(sink, HINT_OUTPUT, "the last line was too long to read; %s", reader->example);
    reader->tail.skipping = true;
}

// Returns the number of bytes used, or -1 if the file must be read from the top again.
static ptrdiff_t read_chunk(LineReader *reader, MetricSink *sink, const Chunk *chunk) {
    AUTO_BUFFER Buffer line = {0};
    NearMiss miss = {0};
    const char *at = chunk->data, *end = at + chunk->length;
    bool ends_file = sink->finishing && (int64_t)chunk->length == chunk->available;
    for (Micros deadline = clock_steady() + STEP_TIME; at < end;) {
        const char *stop = line_end(reader, at, end);
        if (!reader->tail.skipping && (size_t)(stop - at) > sink->line_limit) {
            skip_long_line(reader, sink);
            stop = line_end(reader, at, end);
        }
        if (reader->tail.skipping) {
            reader->tail.skipping = stop == end;
        } else if (stop == end && !ends_file) {
            break;
        } else {
            sink_start_line(sink, pass_row(reader, at, stop));
            clean_line(at, stop, &line);
            if (strspn(buffer_text(&line), " \t") < line.length && !read_line(reader, sink, &line, &miss))
                return -1;
        }
        at = MIN(stop + 1, end);
        if (sink_is_full(sink) || (reader->filters && clock_steady() > deadline))
            break;
    }
    near_miss_tell(&miss, sink, reader->example);
    return at - chunk->data;
}

// The rows that a trial appends to an earlier writer's file go under that writer's header.
static void read_foreign_header(LineReader *reader, MetricSink *sink) {
    AUTO_CHUNK Chunk chunk = {0};
    AUTO_BUFFER Buffer line = {0};
    if (!tail_read(&(Tail){0}, reader->path, STEP_BYTES, &chunk, sink))
        return;
    for (const char *at = chunk.data, *end = at + chunk.length; at < end && !csv_has_header(reader->table); at++) {
        const char *start = at;
        clean_line(start, at = csv_record_end(start, end), &line);
        csv_read_header(reader->table, sink, buffer_text(&line));
    }
}

// The mark that it starts with, or the NULs beside its first two characters.
static bool is_utf16(const Chunk *chunk) {
    const char *bytes = chunk->data;
    return text_starts_with(bytes, "\xFF\xFE") || text_starts_with(bytes, "\xFE\xFF")
               ? chunk->length >= 4 && !bytes[2] != !bytes[3]
               : chunk->length >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
}

// For a table whose rows were passed over in vain. True, as there is more to read.
static bool read_again(LineReader *reader) {
    reader->tail = (Tail){0};
    return true;
}

static bool end_of_file(LineReader *reader, const MetricSink *sink) {
    return sink->finishing && reader->table && !csv_finish(reader->table) && read_again(reader);
}

static bool read_lines(void *state, MetricSink *sink) {
    LineReader *reader = state;
    sink->watch(sink, reader->path);
    AUTO_CHUNK Chunk chunk = {0};
    ptrdiff_t used = 0;
    // A line that fills the chunk is read again, with room for the longest that is allowed.
    for (size_t most = STEP_BYTES; !used; most = sink->line_limit + 1) {
        if (!tail_read(&reader->tail, reader->path, most, &chunk, sink))
            return end_of_file(reader, sink);
        if (reader->tail.offset == 0 && is_utf16(&chunk) && !sink->problems)
            sink_problem(sink, "%s is encoded as UTF-16; write it as UTF-8", reader->path);
        if (reader->table && reader->tail.offset == 0)
            csv_rewind(reader->table);
        else if (reader->table && reader->tail.foreign_inode)
            read_foreign_header(reader, sink);
        used = read_chunk(reader, sink, &chunk);
        if (used < 0)
            return read_again(reader);
        if (!used && (int64_t)chunk.length == chunk.available)
            return false;
    }
    tail_advance(&reader->tail, &chunk, used);
    return used < chunk.available || end_of_file(reader, sink);
}

static LineReader *open_lines(char *path, const CollectionRequest *request, const json_t *position,
                              const MetricSink *sink) {
    AUTO_FAULTS Faults checked_before = {0};
    LineStyle style = line_style_of(request->collector);
    LineReader *reader = NEW(LineReader);
    *reader = (LineReader){.path = path,
                           .tail = tail_from_json(position),
                           .style = style,
                           .filters = filters_compile(request->collector, &checked_before),
                           .table = style == STYLE_CSV_FILE ? csv_new(sink, doc_get(position, "table")) : NULL,
                           .echoes = echoes_from_json(doc_get(position, "echoes")),
                           .row = (Row)doc_integer(position, "row", ROW_NEW),
                           .example = line_style_example(request->collector, request->names[0])};
    return reader;
}

static void *open_stdout(const CollectionRequest *request, const json_t *position, MetricSink *sink) {
    char *path = text_format("%s/logs/%s.log", request->attempt_folder, request->primary_log);
    LineReader *reader = open_lines(path, request, position, sink);
    sink_hint(sink, HINT_OUTPUT, "the trial printed nothing%s; %s", position ? " more" : "", reader->example);
    return reader;
}

static void *open_file(const CollectionRequest *request, const json_t *position, MetricSink *sink) {
    if (!request->source_path)
        return NULL;
    return open_lines(text_copy(request->source_path), request, position, sink);
}

static json_t *lines_position(const void *state) {
    const LineReader *reader = state;
    json_t *position = tail_to_json(&reader->tail);
    json_object_update_new(position,
                           json_pack("{si so* so*}", "row", reader->row, "echoes", echoes_to_json(&reader->echoes),
                                     "table", reader->table ? csv_to_json(reader->table) : NULL));
    return position;
}

static void close_lines(void *state) {
    LineReader *reader = state;
    filters_free(reader->filters);
    csv_free(reader->table);
    free(reader->example);
    free(reader->path);
    free(reader);
}

static void admit_stdout(json_t *spec, Faults *faults) {
    line_style_admit(spec, false, faults);
}

static void admit_file(json_t *spec, Faults *faults) {
    collector_admit_path(spec, "/var/log/katib/metrics.log", "File", faults);
    line_style_admit(spec, true, faults);
}

const CollectorType stdout_collector = {
    .name = "StdOut",
    .source = SOURCE_LOG,
    .sources = {"filter"},
    .admit = admit_stdout,
    .open = open_stdout,
    .read = read_lines,
    .position = lines_position,
    .close = close_lines,
};

const CollectorType file_collector = {
    .name = "File",
    .source = SOURCE_FILES,
    .sources = {"fileSystemPath", "filter"},
    .admit = admit_file,
    .mark = tail_mark,
    .open = open_file,
    .read = read_lines,
    .position = lines_position,
    .close = close_lines,
};
