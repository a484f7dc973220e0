// What is served beside the API: liveness, figures for Prometheus, and the dashboard's files.
#include <inttypes.h>
#include <sys/resource.h>

#include "base/number.h"
#include "base/text.h"
#include "server/api/assets.h"
#include "server/api/routes.h"

bool handle_health(Request *request, Error *error) {
    // Anyone may ask, so the answer names no path.
    if (!views_check_place(request->api->views, error))
        return error_set(error, ERROR_UNAVAILABLE, "the database has been moved or removed, or cannot be opened");
    Buffer body = {0};
    buffer_add(&body, "ok\n");
    return reply_bytes(request, TEXT_TYPE, &body);
}

static void declare(Buffer *out, const char *name, const char *help) {
    buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                  text_ends_with(name, "_total") ? "counter" : "gauge");
}

static double cpu_seconds(const struct rusage *usage) {
    return usage->ru_utime.tv_sec + usage->ru_stime.tv_sec + (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

typedef struct {
    const char *name, *help;
    double value;
} Figure;

static void write_figures(Buffer *out, const Figure *figures, size_t count) {
    for (const Figure *figure = figures; figure < figures + count; figure++) {
        declare(out, figure->name, figure->help);
        buffer_format(out, "%s %s\n", figure->name, number_text(figure->value).text);
    }
}

// Ends the body with the figures that are served to every caller.
static bool reply_levels(Request *request, Buffer *body, const ControllerFigures *work) {
    const Figure levels[] = {
        {"trimpot_experiments_active", "Experiments that have not finished.", work->experiments_active},
        {"trimpot_trials_pending", "Trials that wait to start.", work->trials_pending},
        {"trimpot_trials_running", "Trials that are running.", work->trials_running},
    };
    write_figures(body, levels, COUNT_OF(levels));
    declare(body, "trimpot_build_info", "The release.");
    buffer_add(body, "trimpot_build_info{version=\"" TRIMPOT_VERSION "\"} 1\n");
    return reply_bytes(request, "text/plain; version=0.0.4; charset=utf-8", body);
}

static bool count_experiment(void *context, json_t *experiment, Change change, int64_t position) {
    ControllerFigures *work = context;
    work->experiments_active += !doc_get(experiment, "status.completionTime");
    work->trials_pending += doc_integer(experiment, "status.trialsPending", 0);
    work->trials_running += doc_integer(experiment, "status.trialsRunning", 0);
    return true;
}

// The service's counters would tell of other namespaces' work.
static void reply_levels_of_namespaces(void *argument) {
    Request *request = argument;
    ControllerFigures work = {0};
    Error error;
    for (char **name = request->caller->namespaces; *name; name++)
        if (!views_list(request->api->views, &(ViewQuery){RESOURCE_EXPERIMENT, *name, .brief = true}, count_experiment,
                        &work, &(int64_t){0}, &error)) {
            reply_error(request, &error);
            return;
        }
    reply_levels(request, &(Buffer){0}, &work);
}

bool handle_figures(Request *request, Error *error) {
    if (request->caller->namespaces) {
        workers_run(request->api->readers, reply_levels_of_namespaces, request);
        return true;
    }
    ControllerFigures work =
        request->api->controller ? controller_figures(request->api->controller) : (ControllerFigures){0};
    HttpFigures http = http_figures(request->api->http);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    const Figure figures[] = {
        {"trimpot_trials_created_total", "Trials created.", work.trials_created},
        {"trimpot_trials_finished_total", "Trials that reached a final state.", work.trials_finished},
        {"trimpot_metric_points_total", "Measurements stored.", work.measurements},
        {"trimpot_suggestions_total", "Points that samplers suggested.", work.suggestions},
        {"trimpot_suggestion_seconds_total", "Time that samplers took.", (double)work.suggestion_micros / SECOND},
        {"trimpot_commands_total", "Writes that the controller was asked for.", work.commands},
        {"trimpot_commits_total", "Database commits.", work.commits},
        {"trimpot_longest_turn_seconds", "The longest that one turn of the controller has taken.",
         (double)work.longest_turn_micros / SECOND},
        {"trimpot_http_connections", "Open connections.", http.connections},
        {"trimpot_http_streams", "Watches, followed logs and downloads in progress.", http.streams},
        {"process_cpu_seconds_total", "Processor time of the service, without its trials.", cpu_seconds(&usage)},
    };
    Buffer body = {0};
    write_figures(&body, figures, COUNT_OF(figures));
    declare(&body, "trimpot_http_replies_total", "Replies, by class of status.");
    for (int digit = 2; digit <= 5; digit++)
        buffer_format(&body, "trimpot_http_replies_total{code=\"%dxx\"} %" PRId64 "\n", digit, http.replies[digit]);
    return reply_levels(request, &body, &work);
}

bool handle_asset(Request *request, Error *error) {
    const char *path = text_equal(http_path(request->http), "/") ? "/index.html" : http_path(request->http);
    for (const Asset *asset = web_assets; asset->path; asset++)
        if (text_equal(asset->path, path)) {
            Buffer body = {0};
            buffer_append(&body, asset->bytes, (size_t)(asset->end - asset->bytes));
            return reply_bytes(request, asset->type, &body);
        }
    return error_set(error, ERROR_NOT_FOUND, "there is nothing at %.300s", path);
}
