// An experiment's waiting points. One is added by handle_action.
#include "base/number.h"
#include "server/api/routes.h"

bool handle_queue(Request *request, Error *error) {
    int64_t limit = 0;
    return query_count(request, "limit", INT64_MAX, &limit, error) &&
           reply_result(request, views_queue(request->api->views, request->namespace, request->name, limit, error));
}

bool handle_dequeue(Request *request, Error *error) {
    int64_t id;
    if (!number_parse_integer(request->file, &id))
        return error_set(error, ERROR_NOT_FOUND, "a waiting point's id is a whole number, not \"%.100s\"",
                         request->file);
    request->submitted = json_pack("{sI}", "id", (json_int_t)id);
    return request_refuse_dry_run(request, error) &&
           request_submit(request, COMMAND_DEQUEUE, request->submitted, request_finish);
}
