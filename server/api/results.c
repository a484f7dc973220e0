// What experiments found: metric points, curves, importance and exports.
#include <limits.h>

#include "base/text.h"
#include "server/api/csv.h"
#include "server/api/routes.h"

enum { CURVE_TRIALS = 100, CURVE_POINTS = 200, MOST_CURVE_TRIALS = 10000, MOST_POINTS = 1000000 };

bool handle_metrics(Request *request, Error *error) {
    int64_t attempt = 0, most = 0;
    return query_count(request, "attempt", INT_MAX, &attempt, error) &&
           query_count(request, "maxPoints", MOST_POINTS, &most, error) &&
           reply_result(request,
                        views_metrics(request->api->views, request->namespace, request->name, attempt, most, error));
}

bool handle_curves(Request *request, Error *error) {
    int64_t trials = CURVE_TRIALS, points = CURVE_POINTS;
    return query_count(request, "maxTrials", MOST_CURVE_TRIALS, &trials, error) &&
           query_count(request, "maxPoints", MOST_POINTS, &points, error) &&
           reply_result(request, views_curves(request->api->views, request->namespace, request->name,
                                              query_text(request, "metric"), trials, points, error));
}

bool handle_importance(Request *request, Error *error) {
    return reply_result(request, views_importance(request->api->views, request->namespace, request->name, error));
}

static void write_csv(Buffer *out, const json_t *columns, const json_t *rows) {
    csv_write_row(out, columns);
    for (size_t i = 0; i < json_array_size(rows); i++)
        csv_write_row(out, json_array_get(rows, i));
}

static void write_records(Buffer *out, const json_t *columns, const json_t *rows) {
    buffer_add_char(out, '[');
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_auto_t *record = json_object();
        for (size_t j = 0; j < json_array_size(columns); j++)
            json_object_set(record, json_string_value(json_array_get(columns, j)),
                            json_array_get(json_array_get(rows, i), j));
        buffer_add(out, i ? ",\n" : "\n");
        doc_write_json(out, record, 0);
    }
    buffer_add(out, "\n]\n");
}

bool handle_export(Request *request, Error *error) {
    enum { CSV, JSON };
    static const char *const formats[] = {"csv", "json", NULL};
    int format = CSV;
    if (!query_choice(request, "format", formats, &format, error))
        return false;
    json_auto_t *table = views_table(request->api->views, request->namespace, request->name, error);
    if (!table)
        return false;
    Buffer body = {0};
    (format == CSV ? write_csv : write_records)(&body, doc_get(table, "columns"), doc_get(table, "rows"));
    AUTO_FREE char *file_name = text_format("%s.%s", request->name, formats[format]);
    reply_as_download(request, file_name);
    return reply_bytes(request, format == CSV ? "text/csv; charset=utf-8" : JSON_TYPE, &body);
}
