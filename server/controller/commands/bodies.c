#include "server/controller/commands/bodies.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/schema.h"
#include "base/text.h"
#include "server/runners/ending.h"

enum { LONGEST_NAME = 253, LONGEST_REASON = 1000, MOST_ATTRIBUTE_BYTES = 64 << 10 };

#define METRICS(...)                                                                                                   \
    { "metrics", FIELD_OBJECT, __VA_ARGS__ }
#define STEP                                                                                                           \
    { "step", FIELD_INTEGER, .max = INT64_MAX }
#define TIME                                                                                                           \
    { "time", FIELD_TEXT }
#define ATTEMPT                                                                                                        \
    { "attempt", FIELD_INTEGER, .min = 1, .max = INT32_MAX }

static const Field nothing[] = {{0}};
static const Field git[] = {{"commit", FIELD_TEXT, .required = true}, {"dirty", FIELD_BOOLEAN}, {0}};
static const Field ask[] = {
    {"host", FIELD_TEXT},
    {"git", FIELD_OBJECT, .members = git},
    {"count", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {"worker", FIELD_TEXT},
    {"launch", FIELD_BOOLEAN},
    {"leaseSeconds", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {0},
};
static const Field one_report[] = {METRICS(.required = true), STEP, TIME, {"printed", FIELD_OBJECT}, {0}};
static const Field report[] = {
    METRICS(),
    STEP,
    TIME,
    {"points", FIELD_LIST, .item = ITEM(FIELD_OBJECT, .members = one_report)},
    ATTEMPT,
    {"offset", FIELD_INTEGER, .max = INT64_MAX / 2},
    {"waiting", FIELD_TEXT},
    {0},
};
static const Field ended[] = {
    {"state", FIELD_TEXT, .choices = run_state_names + RUN_ENDED, .required = true},
    {"status", FIELD_OBJECT},
    {"exitCode", FIELD_INTEGER, .max = INT32_MAX},
    {"seconds", FIELD_NUMBER},
    {"secondsAgo", FIELD_NUMBER},
    {"message", FIELD_TEXT},
    {"logTail", FIELD_TEXT},
    {"problem", FIELD_TEXT},
    {"hint", FIELD_TEXT},
    {"keptFiles", FIELD_TEXT},
    {"host", FIELD_TEXT},
    {"git", FIELD_OBJECT, .members = git},
    {0},
};
static const Field erasure[] = {ATTEMPT, {0}};
static const Field tell[] = {
    {"ended", FIELD_OBJECT, .members = ended},
    METRICS(),
    {"failed", FIELD_TEXT},
    {"lost", FIELD_TEXT},
    {"attributes", FIELD_OBJECT},
    {"host", FIELD_TEXT},
    {"git", FIELD_OBJECT, .members = git},
    ATTEMPT,
    {0},
};
static const Field queue[] = {{"parameters", FIELD_OBJECT}, {0}};
static const Field past_trial[] = {
    {"id", FIELD_ANY},
    {"parameters", FIELD_OBJECT, .required = true},
    METRICS(),
    {"points", FIELD_LIST, .item = ITEM(FIELD_OBJECT, .members = one_report)},
    {"state", FIELD_TEXT, .choices = CHOICES("Succeeded", "EarlyStopped", "Failed")},
    {"attributes", FIELD_OBJECT},
    {"startTime", FIELD_TEXT},
    {"completionTime", FIELD_TEXT},
    {0},
};
static const Field import[] = {
    {"trials", FIELD_LIST, .item = ITEM(FIELD_OBJECT, .members = past_trial)}, {"adopt", FIELD_BOOLEAN}, {0}};
static const Field invalidate[] = {{"reason", FIELD_TEXT}, {"undo", FIELD_BOOLEAN}, {0}};
static const Field invalidate_many[] = {
    {"reason", FIELD_TEXT},
    {"undo", FIELD_BOOLEAN},
    {"before", FIELD_TEXT},
    {"revision", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {0},
};

static const Field *shape_of(CommandKind kind) {
    switch (kind) {
    case COMMAND_ASK:
        return ask;
    case COMMAND_METRICS:
        return report;
    case COMMAND_ERASE_METRICS:
        return erasure;
    case COMMAND_TELL:
        return tell;
    case COMMAND_IMPORT:
        return import;
    case COMMAND_QUEUE:
        return queue;
    case COMMAND_INVALIDATE:
        return invalidate;
    case COMMAND_INVALIDATE_MANY:
        return invalidate_many;
    case COMMAND_INTERRUPT:
    case COMMAND_KILL:
    case COMMAND_RETRY:
        return nothing;
    default:
        return NULL;
    }
}

static bool check_sizes(const json_t *body, Error *error) {
    const json_t *attributes = json_object_get(body, "attributes");
    for (const char *const *field =
             CHOICES("worker", "host", "git.commit", "ended.host", "ended.git.commit", "id", "reason");
         *field; field++) {
        size_t limit = text_equal(*field, "reason") ? LONGEST_REASON : LONGEST_NAME;
        if (json_string_length(doc_get(body, *field)) > limit)
            return error_invalid(error, *field, "is longer than the limit of %zu bytes", limit);
    }
    if (attributes && json_dumpb(attributes, NULL, 0, JSON_COMPACT) > MOST_ATTRIBUTE_BYTES)
        return error_invalid(error, "attributes", "are larger than the limit of %d bytes of JSON",
                             MOST_ATTRIBUTE_BYTES);
    return true;
}

static bool check_past_trials(const json_t *body, Error *error) {
    json_t *trial;
    size_t i;
    json_array_foreach (doc_get(body, "trials"), i, trial) {
        const json_t *id = doc_get(trial, "id");
        if (id && !json_is_integer(id) && !json_string_length(id))
            error_fill(error, ERROR_INVALID, "id", "must be a whole number, or text that is not empty");
        else if (check_sizes(trial, error))
            continue;
        AUTO_FREE char *field = text_format("trials[%zu].%s", i, error->field);
        return error_invalid(error, field, "%s", error->message);
    }
    return true;
}

static bool check_invalidation(const json_t *body, Error *error) {
    const char *before = doc_text(body, "before"), *end = before ? clock_parse(before, &(Micros){0}) : "";
    if (!end || *end)
        return error_invalid(error, "before", "must be a time such as 2026-03-01T14:30:00Z, not \"%.100s\"", before);
    return !json_is_true(doc_get(body, "undo")) || !doc_get(body, "reason") ||
           error_invalid(error, "reason", "cannot go with undo");
}

bool body_read(const Command *command, json_t **body, Error *error) {
    const Field *shape = shape_of(command->kind);
    if (!shape || !command->body)
        return true;
    if (shape == nothing && (!json_is_object(command->body) || json_object_size(command->body)))
        return error_invalid(error, "body", "this request takes none");
    if (!json_is_object(command->body))
        return error_invalid(error, "body", "must be a JSON object, not %s", doc_type_name(command->body));
    AUTO_FAULTS Faults faults = {0};
    *body = schema_read(shape, command->body, &(SchemaReader){.faults = &faults, .exact_types = true});
    return faults_pass(&faults, error) && check_sizes(*body, error) && check_past_trials(*body, error) &&
           check_invalidation(*body, error);
}
