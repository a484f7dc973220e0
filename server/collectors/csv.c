#include "server/collectors/csv.h"

#include <string.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/text.h"
#include "server/collectors/values.h"

#define DELIMITERS ",;\t"

enum { COLUMN_UNUSED = -1, COLUMN_TIMESTAMP = -2 };

// The rows that held a metric, in brief.
typedef struct {
    int64_t rows;
    uint64_t digest;
} History;

struct CsvTable {
    char *header; // NULL until a record has named a metric
    char delimiter;
    ARRAY(int) columns;    // the position of a metric, or one of the above
    ptrdiff_t step_column; // -1 for none
    History read;          // since the top of the file
    History earlier;       // of the file's version before this one, until as many rows have been passed over
};

typedef ARRAY(char *) Cells;

static void cells_free(Cells *cells) {
    array_each (cell, cells)
        free(*cell);
    array_free(cells);
}

#define AUTO_CELLS __attribute__((cleanup(cells_free)))

// `at` is after the opening quote. NULL if the cell is not closed before `end`.
static const char *closing_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', end - at)) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

const char *csv_record_end(const char *at, const char *end) {
    for (bool starts_cell = true; at < end && *at != '\r' && *at != '\n'; at++) {
        if (starts_cell && *at == '"' && !(at = closing_quote(at + 1, end)))
            return end;
        starts_cell = (*at && strchr(DELIMITERS, *at)) || (starts_cell && *at == ' ');
    }
    return at;
}

static char *trimmed(const char *text, const char *end) {
    static const char no_break_space[] = "\xC2\xA0";
    while (text < end && (*text == ' ' || *text == '\t' || text_starts_with(text, no_break_space)))
        text += *text == *no_break_space ? 2 : 1;
    while (text < end && (end[-1] == ' ' || end[-1] == '\t' || (end - text > 1 && !memcmp(end - 2, no_break_space, 2))))
        end -= end[-1] == no_break_space[1] ? 2 : 1;
    return text_slice(text, end - text);
}

// False if a quote is not closed.
static bool split(const char *at, char delimiter, Cells *cells) {
    for (const char *end = strchr(at, '\0');; at++) {
        const char *opening = at + strspn(at, " "), *closing = *opening == '"' ? closing_quote(opening + 1, end) : at;
        if (!closing)
            return false;
        const char *next = strchrnul(closing, delimiter);
        bool quoted = *opening == '"' && closing + 1 + strspn(closing + 1, " ") == next;
        AUTO_FREE char *cell = quoted ? trimmed(opening + 1, closing) : trimmed(at, next);
        array_push(cells, quoted ? text_replace(cell, "\"\"", "\"") : TAKE(cell));
        if (!*(at = next))
            return true;
    }
}

// The delimiter that makes `name` a cell of the record, or 0.
static char delimiter_around(const char *record, const char *name) {
    for (const char *delimiter = DELIMITERS; *delimiter && strstr(record, name); delimiter++) {
        AUTO_CELLS Cells cells = {0};
        split(record, *delimiter, &cells);
        array_each (cell, &cells)
            if (text_equal(*cell, name))
                return *delimiter;
    }
    return 0;
}

bool csv_names_column(const char *record, const char *name) {
    return strpbrk(record, DELIMITERS) && delimiter_around(record, name);
}

static void set_header(CsvTable *table, const MetricSink *sink, const char *record, char delimiter) {
    AUTO_CELLS Cells cells = {0};
    split(record, delimiter, &cells);
    text_assign(&table->header, record);
    table->delimiter = delimiter;
    table->columns.count = 0;
    table->step_column = -1;
    array_each (cell, &cells) {
        int metric = sink_find(sink, *cell, strlen(*cell));
        // A logger's own steps are batches, of which trials have different numbers, so a step metric goes first.
        if (text_equal(*cell, "step") && !sink->step_metric)
            table->step_column = cell - cells.items;
        array_push(&table->columns, metric >= 0                      ? metric
                                    : text_equal(*cell, "timestamp") ? COLUMN_TIMESTAMP
                                                                     : COLUMN_UNUSED);
    }
}

static void check_header(const CsvTable *table, MetricSink *sink) {
    for (int metric = 0; sink->names[metric]; metric++) {
        size_t count = 0;
        array_each (column, &table->columns)
            count += *column == metric;
        if (count > 1)
            sink_skip(sink, metric, "%s mixes the values of %zu columns of that name", sink->names[metric], count);
        if (metric == 0)
            sink_hint(sink, HINT_VALUE,
                      count ? "the column \"%s\" has no number; the header row is \"%.200s\""
                            : "no column is named \"%s\"; the header row is \"%.200s\"",
                      sink->names[0], table->header);
    }
}

// A header can come again, where one run has appended to the file of another.
bool csv_read_header(CsvTable *table, MetricSink *sink, const char *record) {
    char delimiter = 0;
    for (char **name = sink->names; *name && !delimiter; name++)
        delimiter = delimiter_around(record, *name);
    if (!delimiter)
        return false;
    AUTO_CELLS Cells cells = {0};
    split(record, delimiter, &cells);
    // In a row of reports, a metric's name is the value of some column, such as `monitor`.
    for (size_t i = 0; i < cells.count && i < table->columns.count; i++)
        if (table->columns.items[i] >= 0 && number_parse(cells.items[i], &(double){0}))
            return false;
    set_header(table, sink, record, delimiter);
    check_header(table, sink);
    return true;
}

// Keras writes NA for an epoch without validation.
static bool is_empty(const char *cell) {
    return !*cell || text_equal(cell, "NA");
}

// By value, since a file that is written again may spell 1 as 1.0. False if the row has no metric.
static bool add_to_history(CsvTable *table, const Cells *cells) {
    uint64_t sum = 0;
    bool has_metric = false;
    for (size_t i = 0; i < cells->count && i < table->columns.count; i++) {
        double pair[2] = {table->columns.items[i]};
        if (pair[0] < 0 || is_empty(cells->items[i]))
            continue;
        number_parse(cells->items[i], &pair[1]);
        sum += hash_bytes(pair, sizeof pair);
        has_metric = true;
    }
    if (has_metric)
        table->read =
            (History){table->read.rows + 1, hash_bytes((uint64_t[]){table->read.digest, sum}, 2 * sizeof sum)};
    return has_metric;
}

static void read_row(const CsvTable *table, MetricSink *sink, const Cells *cells, const char *record) {
    Measurement measurement = {0};
    for (size_t i = 0; i < cells->count; i++) {
        const char *cell = cells->items[i];
        if (i >= table->columns.count && *cell) {
            sink_problem(sink,
                         "skipped the row \"%.80s\", which has more cells than the header; quote cells that hold "
                         "\"%c\", and write numbers with a decimal point",
                         record, table->delimiter);
            return;
        }
        double number;
        if ((ptrdiff_t)i == table->step_column && number_parse(cell, &number))
            value_set_step(&measurement, number);
        if (i < table->columns.count && table->columns.items[i] == COLUMN_TIMESTAMP)
            measurement.time = value_time_of_text(cell);
    }
    for (size_t i = 0; i < cells->count && i < table->columns.count; i++) {
        measurement.metric = table->columns.items[i];
        if (table->columns.items[i] >= 0 && !is_empty(cells->items[i]))
            value_add(sink, measurement, cells->items[i], strlen(cells->items[i]));
    }
}

static bool end_passing_over(CsvTable *table) {
    bool same = table->read.rows == table->earlier.rows && table->read.digest == table->earlier.digest;
    table->earlier = (History){0};
    if (!same)
        table->read = (History){0};
    return same;
}

bool csv_read(CsvTable *table, MetricSink *sink, const char *record) {
    if (csv_read_header(table, sink, record) || !table->header)
        return true;
    AUTO_CELLS Cells cells = {0};
    if (!split(record, table->delimiter, &cells)) {
        sink_problem(sink, "skipped all from the row \"%.80s\" on, since its quote is never closed", record);
        return true;
    }
    bool has_metric = add_to_history(table, &cells);
    if (!table->earlier.rows)
        read_row(table, sink, &cells, record);
    return !has_metric || table->read.rows != table->earlier.rows || end_passing_over(table);
}

bool csv_finish(CsvTable *table) {
    return !table->earlier.rows || !table->read.rows || end_passing_over(table);
}

void csv_rewind(CsvTable *table) {
    if (!table->earlier.rows)
        table->earlier = table->read;
    table->read = (History){0};
    table->columns.count = 0;
    free(TAKE(table->header));
}

bool csv_has_header(const CsvTable *table) {
    return table->header;
}

static History history_from_json(const json_t *saved) {
    return (History){json_integer_value(json_array_get(saved, 0)), json_integer_value(json_array_get(saved, 1))};
}

CsvTable *csv_new(const MetricSink *sink, const json_t *saved) {
    CsvTable *table = NEW(CsvTable);
    table->read = history_from_json(doc_get(saved, "read"));
    table->earlier = history_from_json(doc_get(saved, "earlier"));
    if (doc_text(saved, "header"))
        set_header(table, sink, doc_text(saved, "header"), (char)doc_integer(saved, "delimiter", ','));
    return table;
}

json_t *csv_to_json(const CsvTable *table) {
    return json_pack("{so* si s[II] s[II]}", "header", doc_string(table->header), "delimiter", table->delimiter, "read",
                     (json_int_t)table->read.rows, (json_int_t)table->read.digest, "earlier",
                     (json_int_t)table->earlier.rows, (json_int_t)table->earlier.digest);
}

void csv_free(CsvTable *table) {
    if (!table)
        return;
    free(table->header);
    array_free(&table->columns);
    free(table);
}
