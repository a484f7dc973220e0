// What experiments found: measurements, curves, importance and exports.
#include <limits.h>

#include "base/text.h"
#include "server/api/csv.h"
#include "server/api/routes.h"

enum { CURVE_TRIALS = 100, CURVE_POINTS = 200, MOST_CURVE_TRIALS = 10000, MOST_POINTS = 1000000 };

// A ViewStream on its way into a reply.
typedef struct ItemWriter ItemWriter;
struct ItemWriter {
    ViewStream *items;
    void (*write)(const ItemWriter *writer, json_t *item);
    const char *separator, *ending;
    json_t *columns; // of an export
    bool begun;
    Buffer *out;
};

static bool write_item(void *context, json_t *item) {
    ItemWriter *writer = context;
    buffer_add(writer->out, writer->begun ? writer->separator : "");
    writer->begun = true;
    writer->write(writer, item);
    return writer->out->length < HTTP_PIECE_BYTES;
}

static bool write_piece(ItemWriter *writer, Buffer *out, bool *ended, Error *error) {
    writer->out = out;
    if (!view_stream_read(writer->items, write_item, writer, ended, error))
        return false;
    buffer_add(out, *ended ? writer->ending : "");
    return true;
}

static HttpNext fill(void *writer, Buffer *out) {
    HttpNext next = {0};
    next.failed = !write_piece(writer, out, &next.end, &(Error){0});
    return next;
}

static void free_writer(void *source) {
    AUTO_FREE ItemWriter *writer = source;
    view_stream_free(writer->items);
    json_decref(writer->columns);
}

// Takes what `start` and `fields` hold. A reply that fits one piece is sent whole, with its length.
static bool reply_items(Request *request, const char *type, Buffer *start, ItemWriter fields, Error *error) {
    ItemWriter *writer = memory_copy(&fields, sizeof fields);
    bool ended = false, ok = write_piece(writer, start, &ended, error);
    if (ok && !ended)
        return reply_stream(request, type, start, (HttpStream){fill, free_writer, writer});
    free_writer(writer);
    return ok && reply_bytes(request, type, start);
}

static void write_json(const ItemWriter *writer, json_t *item) {
    doc_write_json(writer->out, item, 0);
}

bool handle_metrics(Request *request, Error *error) {
    int64_t attempt = 0, most = 0;
    if (!query_count(request, "attempt", INT_MAX, &attempt, error) ||
        !query_count(request, "maxPoints", MOST_POINTS, &most, error))
        return false;
    ViewStream *items =
        views_measurements(request->api->views, request->namespace, request->name, attempt, most, error);
    AUTO_BUFFER Buffer start = {0};
    buffer_add(&start, "{\"points\":[");
    const char *type = request_accepts(request, "application/yaml") ? "application/yaml" : JSON_TYPE; // JSON is YAML
    return items && reply_items(request, type, &start, (ItemWriter){items, write_json, ",", "]}\n"}, error);
}

bool handle_curves(Request *request, Error *error) {
    int64_t trials = CURVE_TRIALS, points = CURVE_POINTS;
    return query_count(request, "maxTrials", MOST_CURVE_TRIALS, &trials, error) &&
           query_count(request, "maxPoints", MOST_POINTS, &points, error) &&
           reply_result(request, views_curves(request->api->views, request->namespace, request->name,
                                              query_text(request, "metric"), trials, points, error));
}

bool handle_advice(Request *request, Error *error) {
    return reply_result(request, views_advice(request->api->views, request->namespace, request->name, error));
}

bool handle_importance(Request *request, Error *error) {
    return reply_result(request, views_importance(request->api->views, request->namespace, request->name, error));
}

static void write_csv(const ItemWriter *writer, json_t *cells) {
    csv_write_row(writer->out, cells);
}

static void write_record(const ItemWriter *writer, json_t *cells) {
    json_auto_t *record = json_object();
    for (size_t i = 0; i < json_array_size(cells); i++)
        json_object_set(record, json_string_value(json_array_get(writer->columns, i)), json_array_get(cells, i));
    buffer_add_char(writer->out, '\n');
    doc_write_json(writer->out, record, 0);
}

bool handle_export(Request *request, Error *error) {
    enum { CSV, JSON };
    static const char *const formats[] = {"csv", "json", NULL};
    int format = CSV;
    if (!query_choice(request, "format", formats, &format, error))
        return false;
    json_auto_t *columns = NULL;
    ViewStream *rows = views_table(request->api->views, request->namespace, request->name, &columns, error);
    if (!rows)
        return false;
    AUTO_FREE char *file_name = text_format("%s.%s", request->name, formats[format]);
    reply_as_download(request, file_name);
    AUTO_BUFFER Buffer start = {0};
    if (format == JSON) {
        buffer_add_char(&start, '[');
        return reply_items(request, JSON_TYPE, &start, (ItemWriter){rows, write_record, ",", "\n]\n", TAKE(columns)},
                           error);
    }
    csv_write_row(&start, columns);
    return reply_items(request, "text/csv; charset=utf-8", &start, (ItemWriter){rows, write_csv, "", ""}, error);
}

bool handle_command(Request *request, Error *error) {
    return reply_result(request, views_command(request->api->views, request->namespace, request->name, error));
}
