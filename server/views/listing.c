// Lists and watches.
#include "base/text.h"
#include "server/views/snapshot.h"

typedef struct {
    Snapshot snapshot;
    const ViewQuery *query;
    ViewVisitor *visit;
    void *context;
    Rows deletions;       // of a watch
    DeletionRow deletion; // the next one; version 0 if there is none
} Listing;

static bool matches(const char *wanted, const char *actual) {
    return !wanted || text_equal(wanted, actual);
}

static bool visit_deletions_before(Listing *listing, int64_t version) {
    const ViewQuery *query = listing->query;
    DeletionRow *row = &listing->deletion;
    for (; row->version && row->version < version; rows_next(&listing->deletions, row)) {
        const json_t *owner = json_array_get(doc_get(row->metadata, "ownerReferences"), 0);
        if (!matches(query->namespace, doc_text(row->metadata, "namespace")) ||
            !matches(query->name, doc_text(row->metadata, "name")) ||
            (query->resource == RESOURCE_TRIAL && !matches(query->experiment, doc_text(owner, "name"))))
            continue;
        json_auto_t *object = object_deleted(row);
        if (!listing->visit(listing->context, object, CHANGE_DELETED, row->version))
            return false;
    }
    return true;
}

// Takes `object`. False once the visitor has had enough.
static bool emit(Listing *listing, json_t *object, int64_t position, int64_t created_version, int64_t version) {
    json_auto_t *owned = object;
    const ViewQuery *query = listing->query;
    if (!query->watch)
        return listing->visit(listing->context, owned, CHANGE_ADDED, position);
    Change change = created_version > query->since ? CHANGE_ADDED : CHANGE_MODIFIED;
    return visit_deletions_before(listing, version) && listing->visit(listing->context, owned, change, version);
}

static bool list_experiments(Listing *listing) {
    const ViewQuery *query = listing->query;
    Store *store = listing->snapshot.store;
    AUTO_ROWS Rows rows = query->watch ? store_progress_since(store, query->namespace, query->name, query->since)
                                       : store_progress_after(store, query->namespace, query->name, query->after);
    AUTO_PROGRESS ProgressRow progress = {0};
    while (rows_next(&rows, &progress)) {
        const Subject *subject = snapshot_experiment(&listing->snapshot, progress.experiment);
        if (!subject)
            continue;
        json_t *object = (query->resource == RESOURCE_EXPERIMENT ? object_listed_experiment
                                                                 : object_suggestion)(store, subject, query->brief);
        if (!emit(listing, object, progress.experiment, subject->row->created_version, progress.version))
            return false;
    }
    return true;
}

static bool offer_trial(Listing *listing, const TrialRow *row, int64_t position) {
    const ViewQuery *query = listing->query;
    if (!row->name || !matches(query->name, row->name))
        return true;
    const Subject *subject = snapshot_experiment(&listing->snapshot, row->experiment);
    if (!subject || !matches(query->namespace, subject->row->namespace) ||
        !matches(query->experiment, subject->row->name))
        return true;
    json_t *object = object_trial(listing->snapshot.store, subject, row, query->brief);
    return emit(listing, object, position, row->created_version, row->version);
}

static bool list_trials(Listing *listing) {
    const ViewQuery *query = listing->query;
    Store *store = listing->snapshot.store;
    AUTO_TRIAL TrialRow row = {0};
    if (query->name) {
        bool found = store_get_trial(store, store_trial_id(store, NULL, query->name), &row);
        bool due = query->watch ? row.version > query->since : row.id > query->after;
        return !found || !due || offer_trial(listing, &row, row.id);
    }
    // Within one experiment, positions are trial numbers, counted from 1.
    bool of_one = query->namespace && query->experiment;
    int64_t experiment = of_one ? store_experiment_id(store, query->namespace, query->experiment) : 0;
    if (of_one && !experiment)
        return true;
    AUTO_ROWS Rows rows = query->watch ? store_trials_since(store, experiment, query->since)
                          : of_one     ? store_trials_from(store, experiment, query->after)
                                       : store_trials_after(store, query->after);
    while (rows_next(&rows, &row))
        if (!offer_trial(listing, &row, of_one ? row.number + 1 : row.id))
            return false;
    return true;
}

static bool list_documents(Listing *listing) {
    const ViewQuery *query = listing->query;
    Store *store = listing->snapshot.store;
    AUTO_ROWS Rows rows = query->watch ? store_documents_since(store, query->resource, query->since)
                                       : store_documents_after(store, query->resource, query->after);
    AUTO_DOCUMENT DocumentRow row = {0};
    while (rows_next(&rows, &row))
        if (matches(query->namespace, row.namespace) && matches(query->name, row.name) &&
            !emit(listing, object_document(&row), row.id, row.created_version, row.version))
            return false;
    return true;
}

static void list(Listing *listing) {
    Resource resource = listing->query->resource;
    bool wants_more = resource == RESOURCE_TRIAL                                       ? list_trials(listing)
                      : resource == RESOURCE_CONFIG_MAP || resource == RESOURCE_SECRET ? list_documents(listing)
                                                                                       : list_experiments(listing);
    if (wants_more)
        visit_deletions_before(listing, INT64_MAX);
}

bool views_list(Views *views, const ViewQuery *query, ViewVisitor *visit, void *context, int64_t *version,
                Error *error) {
    Listing listing = {.query = query, .visit = visit, .context = context};
    if (!snapshot_open(&listing.snapshot, views, error))
        return false;
    Store *store = listing.snapshot.store;
    *version = store_latest_version(store);
    // A watch from 0 starts with what there is, so it has missed no deletion.
    bool resumes = query->watch && query->since > 0;
    if (resumes && (query->since < store_forgotten_version(store) || query->since > *version)) {
        error_fill(error, ERROR_EXPIRED, "", "a watch cannot resume from resourceVersion %lld; list again",
                   (long long)query->since);
    } else {
        if (resumes) {
            listing.deletions = store_deletions_since(store, query->resource, query->since);
            rows_next(&listing.deletions, &listing.deletion);
        }
        list(&listing);
        rows_close(&listing.deletions);
        deletion_row_clear(&listing.deletion);
    }
    return snapshot_close(&listing.snapshot);
}
