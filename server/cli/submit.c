#include "server/cli/submit.h"

#include "base/text.h"
#include "server/cli/changes.h"
#include "server/cli/print.h"

const Flag flag_replace = {"replace", 0, NULL, "Delete an experiment of the same name, and start over"};

static void write_scalar(Buffer *out, const json_t *value) {
    AUTO_FREE char *json = doc_to_json(value);
    AUTO_FREE char *safe = print_safe_text(json); // YAML wants the controls escaped that JSON lets through
    buffer_add(out, safe);
}

static void write_as_spelled(Buffer *out, json_t *value, const SourceMap *source);

static void write_slot(Buffer *out, Slot slot, const SourceMap *source) {
    json_t *value = slot_value(slot);
    AUTO_FREE char *spelling = json_is_string(value) ? NULL : source_text(source, slot);
    if (spelling)
        buffer_add(out, spelling);
    else
        write_as_spelled(out, value, source);
}

// YAML in which bare values keep their author's spelling, such as 0.10 or True. The service admits the document,
// not we, since the defaults and limits that count are those of its configuration.
static void write_as_spelled(Buffer *out, json_t *value, const SourceMap *source) {
    if (json_is_object(value)) {
        const char *key;
        json_t *member;
        buffer_add(out, "{");
        json_object_foreach (value, key, member) {
            json_auto_t *name = json_string(key);
            write_scalar(out, name);
            buffer_add(out, ": ");
            write_slot(out, (Slot){value, key}, source);
            buffer_add(out, ",");
        }
        buffer_add(out, "}");
    } else if (json_is_array(value)) {
        buffer_add(out, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            write_slot(out, (Slot){value, NULL, i}, source);
            buffer_add(out, ",");
        }
        buffer_add(out, "]");
    } else {
        write_scalar(out, value);
    }
}

typedef struct {
    Client *client;
    const ManifestFile *file;
    json_t *document;
    SubmitOptions options;
    Faults faults;
    Error error;
    json_t *before; // the object as it was, if it is edited
    bool idle;      // the edit was only tried, and would run no trial
} Submission;

static json_t *send_document(Submission *submission, const char *method, Address address) {
    AUTO_BUFFER Buffer body = {0};
    buffer_add(&body, "--- ");
    write_as_spelled(&body, submission->document, submission->file->source);
    AUTO_FREE char *path = address_path(address, submission->options.dry_run ? "?dryRun=All" : "");
    Request request = {method, path, body.data, "application/yaml", .faults = &submission->faults};
    return request_json(submission->client, &request, &submission->error);
}

static bool says_the_same(const json_t *before, const json_t *after) {
    static const char *const parts[] = {"metadata.labels", "metadata.annotations", "spec", "data"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const json_t *old = doc_get(before, parts[i]), *new = doc_get(after, parts[i]);
        if (old != new && !json_equal(old, new))
            return false;
    }
    return object_address(after).kind != &kind_secret; // its values cannot be seen
}

static Submitted update(Submission *submission, Address address) {
    json_auto_t *before = object_get(submission->client, address, &submission->error);
    if (!before)
        return (Submitted){0};
    if (submission->options.replace && address.kind == &kind_experiment) {
        if (submission->options.dry_run)
            return (Submitted){TAKE(before), "replaced"};
        json_auto_t *deleted = object_request(submission->client, "DELETE", address, "", NULL, &submission->error);
        address.name = NULL;
        return (Submitted){deleted ? send_document(submission, "POST", address) : NULL, "replaced"};
    }
    json_t *spec = doc_get(submission->document, "spec");
    if (!submission->options.resume && json_is_true(doc_get(before, "spec.suspend")) && !doc_get(spec, "suspend"))
        json_object_set_new(spec, "suspend", json_true());
    submission->before = json_incref(before);
    if (submission->options.must_run && address.kind == &kind_experiment) {
        Submission trial = {submission->client, submission->file, submission->document, {.dry_run = true}};
        json_auto_t *preview = send_document(&trial, "PUT", address);
        faults_free(&trial.faults);
        if ((submission->idle = doc_get(changes_between(before, preview), "noNewTrials")))
            return (Submitted){TAKE(preview)};
    }
    json_t *after = send_document(submission, "PUT", address);
    return (Submitted){after, after && says_the_same(before, after) ? "unchanged" : "configured"};
}

static ExitStatus refuse_idle_edit(Submitted *submitted, const Submission *submission, const json_t *edit) {
    AUTO_FAULTS Faults differences = {0};
    json_t *change;
    size_t i;
    json_array_foreach (doc_get(edit, "changes"), i, change)
        faults_error(&differences, doc_text(change, "field"), "%s", doc_text(change, "message"));
    manifest_file_report(submission->file, submission->document, &differences);
    print_note("No trial would run with these changes, because %s, so nothing is stored. Raise maxTrialCount or the "
               "limit that is named, to go on from the earlier trials; or add --replace to delete them and start over.",
               doc_text(edit, "noNewTrials"));
    json_decref(TAKE(submitted->object));
    return EXIT_USAGE;
}

static void describe_edit(const json_t *experiment, const json_t *before) {
    const json_t *edit = before ? changes_between(before, experiment) : NULL;
    long long revision = doc_integer(edit, "revision", 0);
    if (revision > doc_integer(before, "status.revision", 0))
        print_note("Revision %lld of \"%s\":", revision, object_address(experiment).name);
    else if (json_array_size(doc_get(edit, "changes")))
        print_note("Changes to \"%s\":", object_address(experiment).name);
    changes_print(edit);
    if (doc_text(edit, "noNewTrials"))
        print_note("No trial runs with this revision yet, because %s.", doc_text(edit, "noNewTrials"));
    changes_print_warm_start(before, experiment);
}

ExitStatus submit_document(Submitted *submitted, Client *client, const ManifestFile *file, json_t *document,
                           SubmitOptions options) {
    // A saved object is a manifest too, but what identified it in its service would be taken for a precondition.
    json_object_del(doc_get(document, "metadata"), "resourceVersion");
    json_object_del(doc_get(document, "metadata"), "uid");
    Submission submission = {client, file, document, options};
    Address address = object_address(document);
    *submitted = (Submitted){send_document(&submission, "POST", (Address){address.kind, address.namespace}), "created"};
    // Only a valid manifest is told that it exists, so --replace never deletes an experiment for a broken one.
    bool exists = !submitted->object && submission.error.code == ERROR_EXISTS && address.name;
    if (exists)
        *submitted = update(&submission, address);
    json_auto_t *before = submission.before;
    const json_t *edit = before ? changes_between(before, submitted->object) : NULL;
    if (edit)
        changes_drop_warnings(edit, &submission.faults);
    bool explained = !manifest_file_report(file, document, &submission.faults);
    faults_free(&submission.faults);
    if (submission.idle)
        return refuse_idle_edit(submitted, &submission, edit);
    if (submitted->object) {
        if (!options.dry_run || before)
            describe_edit(submitted->object, before);
        return EXIT_OK;
    }
    ExitStatus status = explained ? EXIT_USAGE : print_failure(&submission.error);
    if (exists && status == EXIT_USAGE && address.kind == &kind_experiment)
        print_note(
            "The experiment \"%s\" exists and cannot take this change. Give it another name, or add --replace to "
            "delete its trials and start over.",
            address.name);
    return status;
}
