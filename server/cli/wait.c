#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/summary.h"
#include "server/cli/targets.h"

static const Micros RETRY_PAUSE = 250 * MILLISECOND;

typedef struct {
    Client *client;
    const char *condition; // NULL for the end
    bool for_deletion;
    Micros deadline;
    json_t *object; // as last seen; NULL once it is deleted
} Waiter;

static void observe(void *context, json_t *object, bool deleted) {
    Waiter *waiter = context;
    json_t *before = waiter->object;
    bool same = text_equal(doc_text(before, "metadata.uid"), doc_text(object, "metadata.uid"));
    waiter->object = same && !deleted ? json_incref(object) : NULL;
    json_decref(before);
}

static bool has_condition(const json_t *object, const char *type) {
    size_t i;
    json_t *condition;
    json_array_foreach (doc_get(object, "status.conditions"), i, condition)
        if (strcasecmp(doc_text(condition, "type"), type) == 0 && text_equal(doc_text(condition, "status"), "True"))
            return true;
    return false;
}

static bool is_decided(const Waiter *waiter) {
    if (!waiter->object || waiter->for_deletion)
        return !waiter->object;
    if (waiter->condition)
        return has_condition(waiter->object, waiter->condition) || object_is_finished(waiter->object);
    // A trial that is still running may yet be the best.
    return object_is_finished(waiter->object) && !doc_integer(waiter->object, "status.trialsRunning", 0);
}

// True once it is decided or the time is up.
static bool watch(Waiter *waiter, Error *error) {
    AUTO_WATCHES Watches *watches = watches_new(waiter->client);
    if (!object_follow(waiter->client, watches, waiter->object, true, observe, waiter, error))
        return false;
    if (!is_decided(waiter) && client_is_offline(waiter->client))
        return error_set(error, ERROR_UNAVAILABLE, "no service is running on %s", waiter->client->config->data_folder);
    bool ok = true;
    for (Micros left; ok && !is_decided(waiter) && (left = waiter->deadline - clock_steady()) > 0;)
        ok = watches_wait(watches, -1, left < 60 * SECOND ? left : 60 * SECOND, error);
    return ok || is_decided(waiter);
}

// A service that was there is expected back; one that never was is not.
static bool watch_across_restarts(Waiter *waiter, Address address, Error *error) {
    bool had_service = !client_is_offline(waiter->client);
    for (bool said = false; !watch(waiter, error); said = true) {
        if ((error->code != ERROR_UNAVAILABLE && error->code != ERROR_EXPIRED) || clock_steady() >= waiter->deadline)
            return false;
        if (!had_service)
            return error_set(error, ERROR_UNAVAILABLE,
                             "%s, so \"%s\" cannot finish; continue it with `trimpot run` or `trimpot serve`",
                             error->message, address.name);
        if (!said)
            print_note("Waiting: %s.", error->message);
        usleep(RETRY_PAUSE);
        if (!client_connect(waiter->client, error))
            return false;
    }
    return true;
}

static ExitStatus conclude(const Waiter *waiter, Address address) {
    const json_t *object = waiter->object;
    const char *word = address.kind->word;
    if (!is_decided(waiter)) {
        print_note("trimpot: timed out; the %s \"%s\" is %s: %s", word, address.name, object_state(object),
                   doc_text(object_condition(object), "message") ?: "");
        return EXIT_FAILED;
    }
    print_line("%s/%s %s", word, address.name, object ? object_state(object) : "deleted");
    if (!object)
        return waiter->for_deletion ? EXIT_OK : EXIT_FAILED;
    if (!waiter->condition)
        return summary_judge(object);
    if (has_condition(object, waiter->condition))
        return EXIT_OK;
    print_note("trimpot: the %s \"%s\" ended without being %s: %s", word, address.name, waiter->condition,
               doc_text(object_condition(object), "message") ?: "");
    return EXIT_FAILED;
}

static bool read_flags(Waiter *waiter, const Arguments *arguments, Error *error) {
    const char *goal = arguments_value(arguments, "for", NULL);
    waiter->for_deletion = text_equal(goal, "delete");
    if (goal && text_starts_with(goal, "condition=") && !strchr(goal + strlen("condition="), '='))
        waiter->condition = goal + strlen("condition=");
    else if (goal && !waiter->for_deletion)
        return error_set(error, ERROR_INVALID, "--for is delete or condition=TYPE, not \"%s\"", goal);
    Micros timeout = 0;
    if (!arguments_duration(arguments, "timeout", &timeout, error))
        return false;
    waiter->deadline = arguments_has(arguments, "timeout") ? clock_steady() + timeout : INT64_MAX;
    return true;
}

static ExitStatus wait_for_all(const Arguments *arguments) {
    AUTO_CLIENT Client client = {0};
    Waiter waiter = {&client};
    Error error;
    if (!read_flags(&waiter, arguments, &error))
        return print_failure(&error);
    json_auto_t *objects = json_array();
    ExitStatus worst = client_open(&client, arguments, OTHERWISE_READ)
                           ?: (waiter.for_deletion ? targets_fetch_remaining : targets_fetch)(
                                  objects, &client, arguments, KINDS(&kind_experiment, &kind_trial));
    for (size_t i = 0; i < json_array_size(objects) && worst != EXIT_USAGE; i++) {
        Address address = object_address(json_array_get(objects, i));
        waiter.object = json_incref(json_array_get(objects, i));
        bool watched = watch_across_restarts(&waiter, address, &error);
        worst = exit_status_worse(worst, watched ? conclude(&waiter, address) : print_failure(&error));
        json_decref(waiter.object);
    }
    return worst;
}

const Subcommand wait_command = {
    .name = "wait",
    .operands = "EXPERIMENT|TRIAL...",
    .most = ANY_NUMBER,
    .summary = "Wait until an experiment or a trial has ended",
    .description = "Exits with 1 if it failed or has no best trial, or if the time runs out.\n"
                   "Keeps waiting while the service restarts.",
    .examples = "trimpot wait digits --timeout 2h\ntrimpot wait experiment/digits --for condition=Running",
    .flags = FLAGS(&(Flag){"for", 0, "WHAT", "condition=TYPE or delete, instead of the end"},
                   &(Flag){"timeout", 0, "DURATION", "Such as 90s or 1h30m (default: none)"}, &flag_filename,
                   &flag_selector, &flag_all, &flag_namespace, &flag_data),
    .run = wait_for_all,
};
