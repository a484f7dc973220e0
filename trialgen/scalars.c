// People write `value: 5` where Kubernetes needs text, and a placeholder where it needs a number or `yes` for true.
#include "base/number.h"
#include "base/text.h"
#include "trialgen/fields.h"
#include "trialgen/template.h"

typedef enum { WANTS_AS_WRITTEN, WANTS_ANY, WANTS_TEXT, WANTS_INTEGER, WANTS_BOOLEAN } Wanted;

static const char *const VARIABLE_FIELDS[] = {"env", "Envs", "runtime_env", "build_env", NULL};
// These apply to all scalars in the field.
static const char *const TEXT_FIELDS[] = {
    "command",     "args",           "labels",      "annotations", "nodeSelector",     "nprocPerNode",
    "version",     "branch",         "WorkspaceId", "ResourceId",  "DisplayName",      "CodeSource",
    "DataSources", "ResourceConfig", "matchLabels", "options",     "volumeAttributes", NULL};
// The names in these are the user's, or another product's.
static const char *const FREE_FIELDS[] = {"Settings", "ImageConfig", "ExtraPodSpec", "jobtype_extra", NULL};
static const char *const INTEGER_FIELDS[] = {"replicas",
                                             "backoffLimit",
                                             "activeDeadlineSeconds",
                                             "parallelism",
                                             "completions",
                                             "slotsPerWorker",
                                             "terminationGracePeriodSeconds",
                                             "minReplicas",
                                             "maxReplicas",
                                             "maxRestarts",
                                             "nProcPerNode",
                                             "numNodes",
                                             "numProcPerNode",
                                             "containerPort",
                                             "PodCount",
                                             "Priority",
                                             "JobMaxRunningTimeMinutes",
                                             NULL};
// All those of a pod and a Job, and PAI-DLC's one.
static const char *const BOOLEAN_FIELDS[] = {"allowPrivilegeEscalation",
                                             "automountServiceAccountToken",
                                             "blockOwnerDeletion",
                                             "chapAuthDiscovery",
                                             "chapAuthSession",
                                             "controller",
                                             "enableServiceLinks",
                                             "hostIPC",
                                             "hostNetwork",
                                             "hostPID",
                                             "hostProcess",
                                             "hostUsers",
                                             "manualSelector",
                                             "optional",
                                             "privileged",
                                             "readOnly",
                                             "readOnlyRootFilesystem",
                                             "runAsNonRoot",
                                             "setHostnameAsFQDN",
                                             "shareProcessNamespace",
                                             "sslEnabled",
                                             "standalone",
                                             "stdin",
                                             "stdinOnce",
                                             "suspend",
                                             "tty",
                                             "UseSpotInstance",
                                             NULL};

typedef struct {
    const SourceMap *source;
    bool known_kind;
} Settling;

bool scalars_are_variables(const char *field) {
    return text_index(field, VARIABLE_FIELDS) >= 0;
}

static Wanted wanted_in(const char *field, const json_t *value, Wanted around) {
    if (around == WANTS_TEXT)
        return json_is_object(value) ? WANTS_ANY : WANTS_TEXT; // such as valueFrom
    if (around == WANTS_AS_WRITTEN || text_index(field, FREE_FIELDS) >= 0)
        return WANTS_AS_WRITTEN;
    if (scalars_are_variables(field) || text_index(field, TEXT_FIELDS) >= 0)
        return WANTS_TEXT;
    if (text_index(field, BOOLEAN_FIELDS) >= 0)
        return WANTS_BOOLEAN;
    return text_index(field, INTEGER_FIELDS) >= 0 ? WANTS_INTEGER : WANTS_ANY;
}

// What takes the scalar's place, or NULL if it stays.
static json_t *settled_scalar(const Settling *settling, const json_t *value, Wanted wanted) {
    const char *text = json_string_value(value);
    bool unquoted = text && text_starts_with(text, UNQUOTED_MARK);
    int truth = text && wanted == WANTS_BOOLEAN ? yaml_old_boolean(text + unquoted) : -1;
    if (truth >= 0) // as kubectl reads it
        return json_boolean(truth);
    if (!unquoted && !settling->known_kind)
        return NULL;
    if (!text) {
        const char *spelling = json_is_number(value) ? source_spelling(settling->source, value) : NULL;
        AUTO_FREE char *written = wanted != WANTS_TEXT ? NULL : spelling ? text_copy(spelling) : doc_scalar_text(value);
        return doc_string(written);
    }
    text += unquoted;
    if (!unquoted && wanted <= WANTS_TEXT)
        return NULL;
    json_auto_t *typed = wanted == WANTS_TEXT ? NULL : json_loads(text, JSON_DECODE_ANY, NULL);
    if (json_is_number(typed) || json_is_boolean(typed))
        return TAKE(typed);
    return unquoted ? doc_string(text) : NULL;
}

static json_t *settle(const Settling *settling, json_t *value, Wanted wanted) {
    size_t i;
    const char *field;
    json_t *member, *replacement;
    json_array_foreach (value, i, member)
        if ((replacement = settle(settling, member, wanted)))
            json_array_set_new(value, i, replacement);
    json_object_foreach (value, field, member)
        if ((replacement = settle(settling, member, wanted_in(field, member, wanted))))
            json_object_set_new(value, field, replacement);
    return json_is_array(value) || json_is_object(value) ? NULL : settled_scalar(settling, value, wanted);
}

void scalars_settle(json_t *job, const SourceMap *source, bool known_kind) {
    json_decref(settle(&(Settling){source, known_kind}, job, WANTS_ANY));
}

void render_keep_spellings(json_t *job, const SourceMap *source) {
    scalars_settle(job, source, true);
}
