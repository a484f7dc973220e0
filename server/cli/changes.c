#include "server/cli/changes.h"

#include <string.h>

#include "server/cli/print.h"

const json_t *changes_between(const json_t *before, const json_t *after) {
    bool edited = doc_integer(after, "metadata.generation", 0) > doc_integer(before, "metadata.generation", 0);
    return edited ? doc_get(after, "status.lastEdit") : NULL;
}

static bool repeats_a_change(const json_t *edit, const Fault *fault) {
    json_t *change;
    size_t i;
    json_array_foreach (doc_get(edit, "changes"), i, change)
        if (doc_get(change, "effect") && strstr(fault->message, doc_text(change, "message")))
            return true;
    return false;
}

void changes_drop_warnings(const json_t *edit, Faults *faults) {
    Faults kept = {0};
    array_each (fault, &faults->list)
        if (!repeats_a_change(edit, fault))
            (fault->warning ? faults_warning : faults_error)(&kept, fault->field, "%s", fault->message);
    faults_free(faults);
    *faults = kept;
}

void changes_print(const json_t *edit) {
    json_t *change;
    size_t i;
    json_array_foreach (doc_get(edit, "changes"), i, change) {
        print_note("  %s", doc_text(change, "message"));
        if (doc_text(change, "effect"))
            print_note("    %s", doc_text(change, "effect"));
    }
}

static bool has_entry(const json_t *list, const json_t *entry) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), entry))
            return true;
    return false;
}

void changes_print_warm_start(const json_t *before, const json_t *after) {
    json_t *source, *unused;
    size_t i, k;
    json_array_foreach (doc_get(after, "status.warmStart"), i, source) {
        if (has_entry(doc_get(before, "status.warmStart"), source))
            continue;
        long long used = doc_integer(source, "used", 0), all = used;
        json_array_foreach (doc_get(source, "unused"), k, unused)
            all += doc_integer(unused, "trials", 0);
        print_note("The warm start uses %lld of %lld trials of \"%s\".", used, all, doc_text(source, "experiment"));
        json_array_foreach (doc_get(source, "unused"), k, unused)
            print_note("  Not %lld: %s.", (long long)doc_integer(unused, "trials", 0), doc_text(unused, "reason"));
    }
}
