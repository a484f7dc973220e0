// Get, list and watch. Lists and watches are read and sent a piece at a time, so neither memory nor a snapshot is held
// for a slow client. A list's resourceVersion is that of its first piece: a watch from there misses nothing.
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "server/api/routes.h"
#include "server/api/selector.h"
#include "server/api/trial_objects.h"

enum {
    EXPERIMENT_PAUSE = 250 * MILLISECOND, // these change with every trial, so their events are gathered for longer
    OTHER_PAUSE = 20 * MILLISECOND,
    BOOKMARK_PAUSE = 30 * SECOND,
    LONGEST_WATCH_SECONDS = 366 * 24 * 3600,
};

typedef struct {
    Views *views;
    const Config *config;
    const Caller *caller;
    const ResourceType *type;
    ViewQuery query; // its `after` or `since` moves past each object that has been dealt with
    char *trial;     // of the pod that is asked for by name
    Selector selector;
    bool as_table, whole_rows;
    int64_t version; // of the first piece; -1 until then
    int64_t limit, count;
    bool limited; // more objects match than the limit
    bool watching, bookmarks;
    Micros deadline, bookmark_due;
    Buffer *out;
    bool piece_full;
} Listing;

static void free_listing(void *source) {
    Listing *listing = source;
    selector_free(&listing->selector);
    free(listing->trial);
    free(listing);
}

static void write_event(Buffer *out, const char *type, const json_t *object) {
    buffer_format(out, "{\"type\":\"%s\",\"object\":", type);
    doc_write_json(out, object, 0);
    buffer_add(out, "}\n");
}

static void write_object(Listing *listing, json_t *object, Change change) {
    static const char *const changes[] = {"ADDED", "MODIFIED", "DELETED"};
    json_auto_t *shown = !listing->as_table  ? json_incref(object)
                         : listing->watching ? resource_table(listing->type, object, listing->whole_rows)
                                             : resource_row(listing->type, object, listing->whole_rows);
    if (listing->watching) {
        write_event(listing->out, changes[listing->query.watch ? change : CHANGE_ADDED], shown);
    } else {
        buffer_add(listing->out, listing->count ? "," : "");
        doc_write_json(listing->out, shown, 0);
    }
    listing->count++;
}

static int64_t *cursor_of(Listing *listing) {
    return listing->query.watch ? &listing->query.since : &listing->query.after;
}

static bool visit(void *context, json_t *stored, Change change, int64_t position) {
    Listing *listing = context;
    listing->piece_full = listing->out->length >= HTTP_PIECE_BYTES && position != *cursor_of(listing);
    if (listing->piece_full)
        return false;
    json_auto_t *objects = resource_show(listing->type, stored, listing->config);
    bool full = listing->limit && listing->count >= listing->limit; // a page does not end among one trial's pods
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        if (!caller_reaches(listing->caller, doc_text(object, "metadata.namespace")) ||
            !selector_matches(&listing->selector, object))
            continue;
        if ((listing->limited = full))
            return false;
        write_object(listing, object, change);
    }
    *cursor_of(listing) = position;
    return true;
}

static bool read_piece(Listing *listing, Buffer *out, Error *error) {
    ViewQuery query = listing->query;
    int64_t version;
    listing->out = out;
    listing->piece_full = false;
    if (!views_list(listing->views, &query, visit, listing, &version, error))
        return false;
    if (listing->version < 0)
        listing->version = version;
    if (listing->watching && !listing->piece_full) { // all up to this version is out, and changes follow
        listing->query.since = query.watch ? version : listing->version;
        listing->query.watch = true;
        listing->query.after = 0;
    }
    return true;
}

static void write_list_start(const Listing *listing, Buffer *out) {
    json_auto_t *start = listing->as_table ? resource_columns(listing->type)
                                           : json_pack("{ss+ ss}", "kind", listing->type->kind, "List", "apiVersion",
                                                       listing->type->api_version);
    doc_write_json(out, start, 0);
    buffer_truncate(out, out->length - 1);
    buffer_add(out, listing->as_table ? ",\"rows\":[" : ",\"items\":[");
}

static void write_list_end(const Listing *listing, Buffer *out) {
    buffer_format(out, "],\"metadata\":{\"resourceVersion\":\"%" PRId64 "\"", listing->version);
    if (listing->limited)
        buffer_format(out, ",\"continue\":\"%" PRId64 "-%" PRId64 "\"", listing->version, listing->query.after);
    buffer_add(out, "}}\n");
}

static HttpNext fill_list(void *source, Buffer *out) {
    Listing *listing = source;
    if (!read_piece(listing, out, &(Error){0}))
        return (HttpNext){.failed = true};
    if (!listing->piece_full)
        write_list_end(listing, out);
    return (HttpNext){.end = !listing->piece_full};
}

static void write_bookmark(const Listing *listing, Buffer *out) {
    json_auto_t *bookmark =
        json_pack("{ss ss s{so}}", "kind", listing->type->kind, "apiVersion", listing->type->api_version, "metadata",
                  "resourceVersion", json_sprintf("%" PRId64, listing->query.since));
    write_event(out, "BOOKMARK", bookmark);
}

static HttpNext fill_watch(void *source, Buffer *out) {
    Listing *listing = source;
    Error error;
    if (!read_piece(listing, out, &error)) {
        json_auto_t *status = status_document(&error);
        write_event(out, "ERROR", status);
        return (HttpNext){.end = true};
    }
    if (listing->piece_full)
        return (HttpNext){0};
    Micros now = clock_steady();
    if (now >= listing->bookmark_due) {
        if (listing->bookmarks && !listing->as_table)
            write_bookmark(listing, out);
        listing->bookmark_due = now + BOOKMARK_PAUSE;
    }
    Resource resource = listing->query.resource;
    bool sums_trials = resource == RESOURCE_EXPERIMENT || resource == RESOURCE_SUGGESTION;
    return (HttpNext){.soonest = sums_trials ? EXPERIMENT_PAUSE : OTHER_PAUSE,
                      .latest = MIN(listing->bookmark_due, listing->deadline) - now,
                      .end = now >= listing->deadline};
}

// What both a get and a list take from the request.
static bool read_form(Listing *listing, const Request *request, Error *error) {
    *listing = (Listing){.views = request->api->views,
                         .config = request->api->config,
                         .caller = request->caller,
                         .type = request->route->type,
                         .query = {request->route->type->stored_as, request->namespace, request->name},
                         .as_table = request_accepts(request, "as=Table"),
                         .whole_rows = text_equal(query_text(request, "includeObject"), "Object"),
                         .version = -1};
    listing->query.brief = listing->as_table && !listing->whole_rows;
    if (!query_flag(request, "brief", &listing->query.brief, error))
        return false;
    listing->query.brief &= !listing->type->derive;
    return true;
}

// Whatever of the selectors the views can look up by index, they are given.
static bool read_selectors(Listing *listing, const Request *request, Error *error) {
    static const char *const fields[] = {"metadata.name", "metadata.namespace", "status.phase", NULL};
    Selector *selector = &listing->selector;
    if (!selector_add_labels(selector, query_text(request, "labelSelector"), error) ||
        !selector_add_fields(selector, query_text(request, "fieldSelector"), fields, error))
        return false;
    ViewQuery *query = &listing->query;
    query->namespace = query->namespace ?: selector_field(selector, "metadata.namespace");
    query->name = selector_field(selector, "metadata.name");
    if (listing->type == &pod_type)
        query->name = query->name ? listing->trial = trial_name_of_pod(query->name, &(const char *){0})
                                  : selector_label(selector, TRIAL_LABEL) ?: selector_label(selector, JOBSET_NAME_LABEL);
    if (query->resource == RESOURCE_TRIAL)
        query->experiment = selector_label(selector, EXPERIMENT_LABEL);
    return true;
}

static bool read_watch(Listing *listing, const Request *request, Error *error) {
    int64_t seconds = 0;
    bool streams_list = false, waits = true;
    if (!query_flag(request, "wait", &waits, error) ||
        (waits && !http_has_room_for_stream(request->api->http, error)) ||
        !query_count(request, "resourceVersion", INT64_MAX, &listing->query.since, error) ||
        !query_count(request, "timeoutSeconds", LONGEST_WATCH_SECONDS, &seconds, error) ||
        !query_flag(request, "allowWatchBookmarks", &listing->bookmarks, error) ||
        !query_flag(request, "sendInitialEvents", &streams_list, error))
        return false;
    listing->query.watch = listing->query.since > 0;
    listing->deadline = seconds ? clock_steady() + seconds * SECOND : INT64_MAX;
    listing->bookmark_due = clock_steady() + BOOKMARK_PAUSE;
    if (!waits)
        listing->deadline = listing->bookmark_due = 0;
    // On this refusal client-go lists and then watches.
    return !streams_list || error_invalid(error, "sendInitialEvents", "is not supported; list, then watch");
}

static bool read_page(Listing *listing, const Request *request, Error *error) {
    const char *token = query_text(request, "continue");
    int length = 0;
    if (token &&
        (sscanf(token, "%18" SCNd64 "-%18" SCNd64 "%n", &listing->version, &listing->query.after, &length) != 2 ||
         token[length] || listing->version < 0))
        return error_set(error, ERROR_MALFORMED, "continue must be the metadata.continue of the previous page");
    return query_count(request, "limit", INT64_MAX, &listing->limit, error);
}

static bool start_listing(Listing *listing, const Request *request, Buffer *start, Error *error) {
    if (!read_form(listing, request, error) || !read_selectors(listing, request, error) ||
        !query_flag(request, "watch", &listing->watching, error) ||
        !(listing->watching ? read_watch : read_page)(listing, request, error))
        return false;
    if (!listing->watching)
        write_list_start(listing, start);
    return read_piece(listing, start, error);
}

bool handle_list(Request *request, Error *error) {
    Listing *listing = NEW(Listing);
    AUTO_BUFFER Buffer start = {0};
    bool ok = start_listing(listing, request, &start, error);
    if (ok && listing->watching)
        return reply_stream(request, JSON_TYPE, &start,
                            (HttpStream){fill_watch, free_listing, listing, .endless = true});
    if (ok && listing->piece_full)
        return reply_stream(request, JSON_TYPE, &start, (HttpStream){fill_list, free_listing, listing});
    if (ok)
        write_list_end(listing, &start);
    free_listing(listing);
    return ok && reply_bytes(request, JSON_TYPE, &start);
}

static bool keep_object(void *slot, json_t *object, Change change, int64_t position) {
    *(json_t **)slot = json_deep_copy(object);
    return false;
}

bool handle_get(Request *request, Error *error) {
    Listing form;
    json_auto_t *stored = NULL;
    if (!read_form(&form, request, error) ||
        (form.query.brief && !views_list(form.views, &form.query, keep_object, &stored, &form.version, error)))
        return false;
    AUTO_FREE char *trial = form.type == &pod_type ? trial_name_of_pod(request->name, &(const char *){0}) : NULL;
    stored = stored ?: views_get(form.views, form.query.resource, request->namespace, trial ?: request->name, error);
    if (!stored)
        return false;
    json_auto_t *objects = resource_show(form.type, stored, form.config);
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object)
        if (text_equal(doc_text(object, "metadata.name"), request->name))
            return reply_result(request, form.as_table ? resource_table(form.type, object, form.whole_rows)
                                                       : json_incref(object));
    return error_set(error, ERROR_NOT_FOUND, "%s \"%.300s\" not found", form.type->plural, request->name);
}
