// What trials and outside workers send: `ask`, `import`, `metrics` and `tell`.
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/core/receipts.h"
#include "server/controller/experiments/asks.h"
#include "server/controller/experiments/confirm.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/trials/handouts.h"
#include "server/controller/trials/measurements.h"
#include "server/controller/trials/remote_jobs.h"
#include "server/controller/trials/verdicts.h"
#include "server/views/objects.h"
#include "store/measurements.h"

enum { LONGEST_FAILURE = 4096 };

void command_ask(Call *call, Experiment *experiment) {
    size_t most = call->state->config->limits.parallel_trials;
    if (!experiment->spec->runner->hands_out) {
        call_refuse(call, ERROR_CONFLICT,
                    "experiment \"%s\" runs its own trials (spec.runner is %s); ask needs `runner: external`",
                    experiment->row.name, experiment->spec->runner->name);
    } else if (json_is_true(json_object_get(call->body, "launch")) &&
               !doc_get(experiment->spec->manifest, "spec.trialTemplate")) {
        call_refuse(call, ERROR_CONFLICT,
                    "experiment \"%s\" has no trialTemplate, so there is nothing for `trimpot worker` to run",
                    experiment->row.name);
    } else if ((size_t)doc_integer(call->body, "count", 1) > most) {
        error_fill(&call->error, ERROR_INVALID, "count", "must be a whole number from 1 to %zu", most);
        call_fail(call);
    } else {
        asks_add(call, experiment);
    }
}

void command_import(Call *call, Experiment *experiment) {
    array_push(&experiment->imports, call);
    experiment_touch(experiment);
}

static bool read_report(const ExperimentSpec *spec, const json_t *report, const char *field, Measurements *read,
                        json_t *ignored, Error *error) {
    size_t first = read->count;
    if (!measurements_read(spec, json_object_get(report, "metrics"), field, read, ignored, error))
        return false;
    if (json_object_get(report, "step"))
        measurements_give_step(read, first, doc_integer(report, "step", 0));
    for (size_t i = first; i < read->count; i++) {
        const json_t *printed = json_object_get(doc_get(report, "printed"), spec->metric_names[read->items[i].metric]);
        read->items[i].unit = unit_from_text(doc_text(printed, "unit"));
        read->items[i].overdraws = json_is_true(doc_get(printed, "overdraws"));
    }
    const char *text = doc_text(report, "time"), *end;
    Micros time = 0;
    if (text && (!(end = clock_parse(text, &time)) || *end || time <= 0))
        return error_invalid(error, "time", "must be a time such as 2025-01-31T12:00:00Z, not \"%.80s\"", text);
    for (size_t i = first; time && i < read->count; i++)
        read->items[i].time = time;
    return true;
}

// The first `repeated` of the points are stored already.
static bool read_reports(const ExperimentSpec *spec, const Call *call, int64_t repeated, Measurements *read,
                         json_t *ignored, Error *error) {
    const json_t *body = call->body;
    json_t *batch = json_object_get(body, "points"), *report;
    size_t i;
    if (!batch && !read_report(spec, body, "metrics", read, ignored, error))
        return false;
    if (batch && (json_object_get(body, "metrics") || json_object_get(body, "step") || json_object_get(body, "time")))
        return error_invalid(error, "points",
                             "cannot stand beside \"metrics\", \"step\" or \"time\", which each of its entries has");
    json_array_foreach (batch, i, report) {
        AUTO_FREE char *field = text_format("points[%zu].metrics", i);
        if ((int64_t)i >= repeated && !read_report(spec, report, field, read, ignored, error))
            return false;
    }
    // A worker's collector goes by the metrics that were declared when its job began.
    return call->command->skips_undeclared || json_object_get(body, "offset") ||
           measurements_check_declared(spec, read, ignored, batch ? "points" : "metrics", error);
}

static void refuse_as_finished(Call *call, const TrialRow *row, const char *consequence) {
    call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has already finished as %s, so %s%s%s", row->name,
                object_state_name(row->state), consequence, row->message ? ": " : "", row->message ? row->message : "");
}

// The attempt that the call is about: the one that it names, or else the latest. 0, having refused it, if there is
// none.
static int64_t attempt_of(Call *call, const TrialRow *row) {
    int64_t attempt = doc_integer(call->body, "attempt", row->attempt);
    if (attempt && attempt <= row->attempt)
        return attempt;
    if (row->attempt)
        call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has no attempt %lld; it has had %lld", row->name,
                    (long long)attempt, (long long)row->attempt);
    else
        call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has not started yet", row->name);
    return 0;
}

static json_t *report_reply(json_t *ignored, bool stop) {
    json_t *reply = json_pack("{s:b}", "stop", stop), *unused;
    const char *name;
    if (json_object_size(ignored))
        json_object_set_new(reply, "ignored", json_array());
    json_object_foreach (ignored, name, unused)
        json_array_append_new(json_object_get(reply, "ignored"), json_string(name));
    return reply;
}

static double last_objective(const Measurements *measurements, double otherwise) {
    array_each (measurement, measurements)
        otherwise = measurement->metric ? otherwise : measurement->value;
    return otherwise;
}

// From now on, what this worker tells is unfinished.
static void note_interruption_heard(const Call *call, Trial *trial, const Measurements *measurements) {
    trial->row.stop = STOP_NONE;
    trial->tell_is_owed = !json_object_get(call->body, "attempt");
    trial->value_at_stop = last_objective(measurements, trial->summaries->latest);
    trial_changed(trial);
}

void command_metrics(Call *call, const Target *target) {
    AUTO_MEASUREMENTS Measurements measurements = {0};
    json_auto_t *ignored = json_object(), *receipt = NULL;
    const TrialRow *row = target->row;
    Trial *trial = target->active;
    // A worker's collector numbers its reports, which spares each of them a receipt.
    bool collected = trial && attempt_is_remote_job(trial->attempt) && json_object_get(call->body, "offset");
    int64_t offset = doc_integer(call->body, "offset", 0);
    if (!read_reports(target->experiment->spec, call, collected ? remote_job_reports(trial->attempt) - offset : 0,
                      &measurements, ignored, &call->error)) {
        call_fail(call);
        return;
    }
    if (receipt_find(call, target->experiment, &receipt) == RECEIPT_REFUSED)
        return;
    if (!trial) {
        bool stop = row->state == TRIAL_EARLY_STOPPED || row->state == TRIAL_KILLED ||
                    doc_integer(call->body, "attempt", row->attempt) < row->attempt;
        if (stop || receipt)
            call_succeed(call, report_reply(ignored, stop));
        else
            refuse_as_finished(call, row, "it takes no more metrics");
        return;
    }
    int64_t attempt = attempt_of(call, row);
    if (!attempt)
        return;
    if (attempt < row->attempt || !trial->attempt) {
        if (attempt == row->attempt && row->stop == STOP_INTERRUPT)
            note_interruption_heard(call, trial, &measurements);
        call_succeed(call, report_reply(ignored, true));
        return;
    }
    if (!collected && json_object_get(call->body, "offset")) {
        call_refuse(call, ERROR_CONFLICT,
                    "offset is only for an attempt that was asked for with \"launch\"; use an Idempotency-Key");
        return;
    }
    json_t *reply = report_reply(ignored, false);
    handout_renew_lease(trial->attempt);
    if (!receipt && measurements.count) {
        measurements_record(trial, measurements.items, measurements.count);
        trial_update_cost(trial);
        receipt_keep(call, target->experiment, reply);
    }
    if (!collected) {
        verdict_await(call, trial, reply);
        return;
    }
    int64_t reports = offset + (int64_t)json_array_size(json_object_get(call->body, "points"));
    json_object_set_new(reply, "stop",
                        json_boolean(remote_job_hear(trial->attempt, reports, doc_text(call->body, "waiting"))));
    call_succeed(call, reply);
}

void command_erase_metrics(Call *call, const Target *target) {
    Experiment *experiment = target->experiment;
    const TrialRow *row = target->row;
    if (doc_integer(call->body, "attempt", row->attempt) != row->attempt) {
        call_refuse(call, ERROR_CONFLICT, "that attempt of trial \"%s\" is over", row->name);
        return;
    }
    if (store_remove_measurements(call->state->store, row->id, row->measurement_count)) {
        receipts_forget_reports(experiment, row->name);
        if (target->active)
            measurements_start_over(target->active);
        if (search_wants_reports(&experiment->spec->problem))
            searcher_rebuild(experiment);
    }
    call_succeed(call, json_object());
}

static json_t *cut_short(const char *key, const char *text) {
    return json_pack("{s:o}", key, doc_string_of(text, strnlen(text, LONGEST_FAILURE)));
}

// Returns the tell in a form that is equal for all spellings of it.
static json_t *read_tell(const ExperimentSpec *spec, const json_t *body, Measurements *read, Error *error) {
    const json_t *metrics = json_object_get(body, "metrics");
    const char *failed = doc_text(body, "failed"), *lost = doc_text(body, "lost");
    int given = !!metrics + !!failed + !!lost;
    if (given != 1) {
        error_fill(error, ERROR_INVALID, "body", "needs either \"metrics\" or \"failed\"%s",
                   !given ? ""
                   : lost ? ", or \"lost\" alone"
                          : ", not both");
        return NULL;
    }
    if (!metrics)
        return failed ? cut_short("failed", failed) : cut_short("lost", lost);
    json_auto_t *ignored = json_object();
    if (!measurements_read(spec, metrics, "metrics", read, ignored, error) ||
        !measurements_check_declared(spec, read, ignored, "metrics", error))
        return NULL;
    json_t *values = json_object();
    array_each (measurement, read)
        json_object_set_new(values, spec->metric_names[measurement->metric],
                            json_string(measurement->text ?: number_text(measurement->value).text));
    return json_pack("{s:o}", "metrics", values);
}

static bool set_attributes(TrialRow *row, const Call *call) {
    const json_t *attributes = json_object_get(call->body, "attributes");
    if (!attributes || json_equal(attributes, row->attributes))
        return false;
    json_decref(row->attributes);
    row->attributes = json_deep_copy(attributes);
    return true;
}

// A worker that names no attempt, was told to stop, and tells the value that it had then, is not the present one.
static bool is_owed_tell(const Call *call, Trial *trial, const json_t *told, const Measurements *measurements) {
    if (!trial->tell_is_owed || json_object_get(call->body, "attempt"))
        return false;
    bool has_nothing = !measurements->count && !trial->summaries->count && doc_get(told, "metrics");
    bool owed = !trial->attempt || has_nothing || last_objective(measurements, NAN) == trial->value_at_stop;
    trial->tell_is_owed = !owed;
    return owed;
}

// A worker that has not heard of its interruption has a whole result, which is taken while nobody else has the trial.
static void resume_unaware_attempt(Trial *trial) {
    AUTO_ATTEMPT AttemptRow row = {0};
    if (store_find_attempt(trial->experiment->state->store, trial->row.id, trial->row.attempt, &row))
        handout_adopt(trial, &row);
}

static void take_tell(const Call *call, Trial *trial, json_t *told, Measurements *measurements) {
    if (is_owed_tell(call, trial, told, measurements))
        return;
    if (!trial->attempt && trial->row.stop == STOP_INTERRUPT && !doc_get(told, "lost"))
        resume_unaware_attempt(trial);
    if (!trial->attempt)
        return;
    attempt_note_provenance(trial->attempt, call->body);
    if (doc_get(told, "lost")) {
        handout_lose(trial->attempt, doc_text(told, "lost"));
        return;
    }
    // The result comes at the end of the curve, whatever its steps.
    const Summary *objective = trial->summaries;
    if (objective->step > objective->count && !trial->experiment->spec->step_metric)
        measurements_give_step(measurements, 0, objective->step);
    measurements_record(trial, measurements->items, measurements->count);
    trial->row.told = json_incref(told);
    set_attributes(&trial->row, call);
    handout_finish(trial->attempt, doc_text(told, "failed"));
}

static bool is_over(const Call *call, const Target *target) {
    const TrialRow *row = target->row;
    bool ended = target->active && !target->active->attempt && row->stop != STOP_INTERRUPT;
    return json_object_get(call->body, "attempt") && (ended || doc_integer(call->body, "attempt", 0) < row->attempt);
}

// From `trimpot worker`. An attempt that has ended cannot tell whether this is a repetition, so that is refused too.
static void take_ending(Call *call, const Target *target) {
    Attempt *attempt = target->active ? target->active->attempt : NULL;
    int64_t id = target->row->id, number = doc_integer(call->body, "attempt", 0);
    if (!number || doc_get(call->body, "metrics") || doc_get(call->body, "failed") || doc_get(call->body, "lost")) {
        error_fill(&call->error, ERROR_INVALID, "ended", "needs \"attempt\" beside it, and no other result");
        call_fail(call);
    } else if (!attempt || !attempt_is_remote_job(attempt) || attempt->row.number != number) {
        call_refuse(call, ERROR_CONFLICT, "attempt %lld of trial \"%s\" is over, or was not asked for with \"launch\"",
                    (long long)number, target->row->name);
    } else {
        remote_job_end(attempt, doc_get(call->body, "ended"));
        call_succeed(call, trial_show_stored(target->experiment, id));
    }
}

void command_tell(Call *call, const Target *target) {
    if (doc_get(call->body, "ended")) {
        take_ending(call, target);
        return;
    }
    Experiment *experiment = target->experiment;
    TrialRow *row = target->row;
    int64_t id = row->id;
    AUTO_MEASUREMENTS Measurements measurements = {0};
    json_auto_t *told = read_tell(experiment->spec, call->body, &measurements, &call->error);
    if (!told) {
        call_fail(call);
    } else if (!experiment->spec->runner->hands_out) {
        call_refuse(call, ERROR_CONFLICT,
                    "trial \"%s\" is run by the service, and ends when its job does; tell needs "
                    "`runner: external`, and a trial reports to .../metrics",
                    row->name);
    } else if (json_object_get(call->body, "attempt") && !attempt_of(call, row)) {
        return;
    } else if (is_over(call, target)) {
        call_refuse(call, ERROR_CONFLICT,
                    "attempt %lld of trial \"%s\" is over, so this result is not taken; the trial runs again",
                    (long long)doc_integer(call->body, "attempt", 0), row->name);
    } else if (!target->active && row->state != TRIAL_EARLY_STOPPED && !json_equal(told, row->told)) {
        refuse_as_finished(call, row, "this result contradicts it");
    } else {
        json_t *shown = NULL;
        if (target->active) {
            target->active->shown_at_end = &shown; // which spares reading it back
            take_tell(call, target->active, told, &measurements);
            if (!shown)
                target->active->shown_at_end = NULL;
        } else if (set_attributes(row, call)) {
            row->version = ++call->state->version;
            store_save_trial(call->state->store, row);
        }
        shown = shown ?: trial_show_stored(experiment, id);
        // The answer waits for the estimate, so that whoever reads the experiment next sees this result in it.
        if (confirm_estimate_is_stale(experiment))
            call_await(call, shown, experiment->row.id);
        else
            call_succeed(call, shown);
    }
}
