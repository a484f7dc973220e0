// What trials and outside workers report: `metrics` and `tell`.
#include "base/number.h"
#include "base/text.h"
#include "server/controller/commands.h"
#include "server/controller/metrics.h"
#include "server/controller/objects.h"
#include "server/controller/receipts.h"
#include "server/controller/trials.h"

enum { LONGEST_FAILURE = 4096 };

static bool read_report(const ExperimentSpec *spec, const json_t *report, const char *field, MetricPoints *points,
                        json_t *ignored, Error *error) {
    AUTO_FREE char *metrics_field = text_format("%s%smetrics", field, *field ? "." : "");
    size_t first = points->count;
    if (!body_check_members(report, field, (const char *[]){"metrics", "step", *field ? NULL : "points", NULL},
                            error) ||
        !metrics_read(spec, json_object_get(report, "metrics"), metrics_field, points, ignored, error))
        return false;
    const json_t *step = json_object_get(report, "step");
    if (!step || json_is_null(step))
        return true;
    if (!json_is_integer(step) || json_integer_value(step) < 0) {
        AUTO_FREE char *step_field = text_format("%s%sstep", field, *field ? "." : "");
        return error_invalid(error, step_field, "must be a whole number, 0 or more");
    }
    for (size_t i = first; i < points->count; i++) {
        points->items[i].has_step = true;
        points->items[i].step = json_integer_value(step);
    }
    return true;
}

static bool read_reports(const ExperimentSpec *spec, const json_t *body, MetricPoints *points, json_t *ignored,
                         Error *error) {
    json_t *batch = json_object_get(body, "points"), *report;
    size_t i;
    if (!batch && !read_report(spec, body, "", points, ignored, error))
        return false;
    if (batch && (!json_is_array(batch) || json_object_size(body) > 1))
        return error_invalid(error, "points",
                             "must be a list of {\"metrics\": {...}, \"step\": N}, with no field beside it");
    json_array_foreach (batch, i, report) {
        AUTO_FREE char *field = text_format("points[%zu]", i);
        if (!read_report(spec, report, field, points, ignored, error))
            return false;
    }
    return metrics_check_declared(spec, points, ignored, batch ? "points" : "metrics", error);
}

static void refuse_as_finished(Call *call, const TrialRow *row, const char *consequence) {
    call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has already finished as %s, so %s%s%s", row->name,
                object_state_name(row->state), consequence, row->message ? ": " : "", row->message ? row->message : "");
}

// Records the points, and returns whether the trial is to stop. It may be freed.
static bool take_points(Trial *trial, const MetricPoints *points) {
    TrialRow *row = &trial->row;
    if (!trial->attempt && row->state == TRIAL_PENDING) {
        row->stop = STOP_NONE; // interrupted, and now its worker knows
        trial_changed(trial);
        return true;
    }
    trial_renew_lease(trial);
    AUTO_FREE char *verdict = metrics_record(trial, points->items, points->count);
    if (!verdict && row->stop == STOP_EARLY)
        verdict = text_copy(row->message);
    bool stop = verdict || row->stop != STOP_NONE;
    if (verdict)
        trial_stop(trial, STOP_EARLY_TOLD, verdict);
    return stop;
}

void command_metrics(Call *call, const Target *target) {
    AUTO_METRICS MetricPoints points = {0};
    json_auto_t *ignored = json_object();
    if (!read_reports(target->experiment->spec, call->command->body, &points, ignored, &call->error)) {
        call_fail(call);
        return;
    }
    if (receipt_replay(call, target->experiment))
        return;
    TrialState state = target->row->state;
    if (!target->active && state != TRIAL_EARLY_STOPPED && state != TRIAL_KILLED) {
        refuse_as_finished(call, target->row, "it takes no more metrics");
        return;
    }
    if (target->active && !target->row->attempt) {
        call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has not started yet", target->row->name);
        return;
    }
    json_t *reply = json_pack("{s:b}", "stop", !target->active || take_points(target->active, &points));
    if (json_object_size(ignored)) {
        json_t *names = json_array(), *unused;
        const char *name;
        json_object_foreach (ignored, name, unused)
            json_array_append_new(names, json_string(name));
        json_object_set_new(reply, "ignored", names);
    }
    if (points.count)
        receipt_keep(call, target->experiment, reply);
    call_succeed(call, reply);
}

// Returns the tell in a form that is equal for all spellings of it.
static json_t *read_tell(const ExperimentSpec *spec, const json_t *body, MetricPoints *points, Error *error) {
    if (!body_check_members(body, "", (const char *[]){"metrics", "failed", NULL}, error))
        return NULL;
    const json_t *metrics = json_object_get(body, "metrics"), *failed = json_object_get(body, "failed");
    json_auto_t *ignored = json_object();
    if (!metrics == !failed) {
        error_fill(error, ERROR_INVALID, "body", "needs either \"metrics\" or \"failed\"%s",
                   failed ? ", not both" : "");
        return NULL;
    }
    if (failed && !json_is_string(failed)) {
        error_fill(error, ERROR_INVALID, "failed", "must be text that says why, not %s", doc_type_name(failed));
        return NULL;
    }
    if (failed)
        return json_pack("{s:o}", "failed",
                         doc_string_of(json_string_value(failed), strnlen(json_string_value(failed), LONGEST_FAILURE)));
    if (!metrics_read(spec, metrics, "metrics", points, ignored, error) ||
        !metrics_check_declared(spec, points, ignored, "metrics", error))
        return NULL;
    json_t *values = json_object();
    array_each (point, points)
        json_object_set_new(values, spec->metric_names[point->metric],
                            json_string(point->text ? point->text : number_text(point->value).text));
    return json_pack("{s:o}", "metrics", values);
}

static void finish_as_told(Trial *trial, json_t *told, const MetricPoints *points) {
    const char *failure = doc_text(told, "failed");
    trial->row.told = json_incref(told);
    if (failure) {
        trial_finish(trial, TRIAL_FAILED, OUTCOME_CRASHED, *failure ? failure : NULL);
        return;
    }
    free(metrics_record(trial, points->items, points->count)); // too late to stop it
    trial_succeed(trial, NULL, NULL);
}

void command_tell(Call *call, const Target *target) {
    Experiment *experiment = target->experiment;
    const TrialRow *row = target->row;
    AUTO_METRICS MetricPoints points = {0};
    json_auto_t *told = read_tell(experiment->spec, call->command->body, &points, &call->error);
    if (!told) {
        call_fail(call);
    } else if (experiment->spec->runner) {
        call_refuse(call, ERROR_CONFLICT,
                    "trial \"%s\" is run by the service, and ends when its job does; tell needs "
                    "`runner: external`, and a trial reports to .../metrics",
                    row->name);
    } else if (!target->active && row->state != TRIAL_EARLY_STOPPED && !json_equal(told, row->told)) {
        refuse_as_finished(call, row, "this result contradicts it");
    } else {
        // A worker that heard of an interruption tells an unfinished result; one that did not has a whole one.
        int64_t id = row->id;
        if (target->active && (row->state == TRIAL_RUNNING || row->stop == STOP_INTERRUPT))
            finish_as_told(target->active, told, &points);
        call_succeed(call, trial_show_stored(experiment, id));
    }
}
