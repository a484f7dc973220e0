// What is served beside the API: liveness, figures for Prometheus, and the dashboard's files.
#include <inttypes.h>
#include <sys/resource.h>

#include "base/number.h"
#include "base/text.h"
#include "server/api/assets.h"
#include "server/api/routes.h"

bool handle_health(Request *request, Error *error) {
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

bool handle_figures(Request *request, Error *error) {
    ControllerFigures work =
        request->api->controller ? controller_figures(request->api->controller) : (ControllerFigures){0};
    HttpFigures http = http_figures(request->api->http);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    const struct {
        const char *name, *help;
        double value;
    } figures[] = {
        {"trimpot_experiments_active", "Experiments that have not finished.", work.experiments_active},
        {"trimpot_trials_pending", "Trials that wait to start.", work.trials_pending},
        {"trimpot_trials_running", "Trials that are running.", work.trials_running},
        {"trimpot_trials_created_total", "Trials created.", work.trials_created},
        {"trimpot_trials_finished_total", "Trials that reached a final state.", work.trials_finished},
        {"trimpot_metric_points_total", "Metric points stored.", work.metric_points},
        {"trimpot_suggestions_total", "Points that samplers suggested.", work.suggestions},
        {"trimpot_suggestion_seconds_total", "Time that samplers took.", (double)work.suggestion_micros / SECOND},
        {"trimpot_commands_total", "Writes that the controller was asked for.", work.commands},
        {"trimpot_commits_total", "Database commits.", work.commits},
        {"trimpot_http_connections", "Open connections.", http.connections},
        {"trimpot_http_streams", "Watches, followed logs and downloads in progress.", http.streams},
        {"process_cpu_seconds_total", "Processor time of the service, without its trials.", cpu_seconds(&usage)},
    };
    Buffer body = {0};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        declare(&body, figures[i].name, figures[i].help);
        buffer_format(&body, "%s %s\n", figures[i].name, number_text(figures[i].value).text);
    }
    declare(&body, "trimpot_http_replies_total", "Replies, by class of status.");
    for (int digit = 2; digit <= 5; digit++)
        buffer_format(&body, "trimpot_http_replies_total{code=\"%dxx\"} %" PRId64 "\n", digit, http.replies[digit]);
    declare(&body, "trimpot_build_info", "The release.");
    buffer_add(&body, "trimpot_build_info{version=\"" TRIMPOT_VERSION "\"} 1\n");
    return reply_bytes(request, "text/plain; version=0.0.4; charset=utf-8", &body);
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
