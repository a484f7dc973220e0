#include "server/controller/commands/bodies.h"

#include "base/schema.h"
#include "server/runners/ending.h"

enum { LONGEST_WORKER_NAME = 253, MOST_ATTRIBUTE_BYTES = 64 << 10 };

#define METRICS(...)                                                                                                   \
    { "metrics", FIELD_OBJECT, __VA_ARGS__ }
#define STEP                                                                                                           \
    { "step", FIELD_INTEGER, .max = INT64_MAX }
#define TIME                                                                                                           \
    { "time", FIELD_TEXT }
#define ATTEMPT                                                                                                        \
    { "attempt", FIELD_INTEGER, .min = 1, .max = INT32_MAX }

static const Field nothing[] = {{0}};
static const Field ask[] = {
    {"count", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {"worker", FIELD_TEXT},
    {"launch", FIELD_BOOLEAN},
    {"leaseSeconds", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {0},
};
static const Field one_report[] = {METRICS(.required = true), STEP, TIME, {0}};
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
    {0},
};
static const Field erasure[] = {ATTEMPT, {0}};
static const Field tell[] = {
    {"ended", FIELD_OBJECT, .members = ended},
    METRICS(),
    {"failed", FIELD_TEXT},
    {"lost", FIELD_TEXT},
    {"attributes", FIELD_OBJECT},
    ATTEMPT,
    {0},
};
static const Field queue[] = {{"parameters", FIELD_OBJECT}, {0}};
static const Field past_trial[] = {{"parameters", FIELD_OBJECT, .required = true}, METRICS(.required = true), {0}};
static const Field import[] = {{"trials", FIELD_LIST, .item = ITEM(FIELD_OBJECT, .members = past_trial)}, {0}};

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
    if (json_string_length(json_object_get(body, "worker")) > LONGEST_WORKER_NAME)
        return error_invalid(error, "worker", "is longer than the limit of %d bytes", LONGEST_WORKER_NAME);
    if (attributes && json_dumpb(attributes, NULL, 0, JSON_COMPACT) > MOST_ATTRIBUTE_BYTES)
        return error_invalid(error, "attributes", "are larger than the limit of %d bytes of JSON",
                             MOST_ATTRIBUTE_BYTES);
    return true;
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
    return faults_pass(&faults, error) && check_sizes(*body, error);
}
