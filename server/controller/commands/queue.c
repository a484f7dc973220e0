// Adding to the points that wait to become trials, with `queue` and `retry`, and removing one.
#include <inttypes.h>

#include "base/text.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/core/receipts.h"
#include "server/controller/experiments/endings.h"
#include "server/spec/placement.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"
#include "server/views/queue.h"

// Takes the message.
static json_t *success(char *message, int64_t id) {
    AUTO_FREE char *taken = message;
    return json_pack("{s:s, s:s, s:s, s:s, s:{s:I}}", "apiVersion", "v1", "kind", "Status", "status", "Success",
                     "message", taken, "details", "id", (json_int_t)id);
}

// `like` is the trial that had the point, or NULL.
static void enqueue(Call *call, Experiment *experiment, json_t *parameters, const TrialRow *like) {
    const Subject subject = {&experiment->row, &experiment->progress, experiment->spec};
    if (queue_refusal(&subject)) {
        call_refuse(call, ERROR_CONFLICT, "experiment \"%s\" runs no more trials, because %s", experiment->row.name,
                    queue_refusal(&subject));
        return;
    }
    int64_t id = experiment_queue_point(experiment, parameters, like, 0);
    endings_reconsider(experiment);
    AUTO_FREE char *outlook = queue_outlook(&subject, experiment->progress.queued - 1);
    json_t *reply = success(text_format("the point%s%s is queued, and runs as a new trial %s", like ? " of trial " : "",
                                        like ? like->name : "", outlook),
                            id);
    receipt_keep(call, experiment, reply);
    call_succeed(call, reply);
}

void command_queue(Call *call, Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    if (receipt_replay(call, experiment))
        return;
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    const json_t *values = doc_get(call->body, "parameters");
    Error error;
    if (!values || spec->problem.layer_count) {
        error_invalid(&call->error, "parameters",
                      values ? "an architecture search takes no points from outside" : "is required");
        call_fail(call);
    } else if (!point_read(spec, values, point, &error)) {
        AUTO_FREE char *field = text_format("parameters%s%s", *error.field ? "." : "", error.field);
        error_invalid(&call->error, field, "%s", error.message);
        call_fail(call);
    } else {
        json_auto_t *parameters = stored_point_make(spec, point);
        enqueue(call, experiment, parameters, NULL);
    }
}

void command_retry(Call *call, const Target *target) {
    if (receipt_replay(call, target->experiment))
        return;
    AUTO_PLACEMENT Placement placement = placement_make(target->experiment->spec);
    json_auto_t *parameters = placement_runnable(&placement, target->row->parameters);
    if (target->active)
        call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has not finished; wait for it or kill it first",
                    target->row->name);
    else if (!parameters)
        call_refuse(call, ERROR_CONFLICT, "the point of trial \"%s\" is outside the space as it has been edited",
                    target->row->name);
    else
        enqueue(call, target->experiment, parameters, target->row);
}

void command_dequeue(Call *call, Experiment *experiment) {
    int64_t id = doc_integer(call->command->body, "id", 0);
    if (!store_remove_queued_point(call->state->store, experiment->row.id, id)) {
        call_refuse(call, ERROR_NOT_FOUND, "point %" PRId64 " is not waiting: it has become a trial, or was removed",
                    id);
        return;
    }
    experiment->progress.queued--;
    experiment_changed(experiment);
    experiment_touch(experiment);
    call_succeed(call, success(text_copy("the point is removed, and will not run"), id));
}
