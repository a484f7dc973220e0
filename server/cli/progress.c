// The cursor rests at the top of the panel, so whatever else writes to the terminal, such as an echoed ^C or a
// warning of the service, cannot put the drawing out of step.
#include "server/cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/summary.h"

enum { BAR_WIDTH = 24, TRIALS_SHOWN = 8, OTHER_PANEL_LINES = 5 };
static const Micros FRAME = 100 * MILLISECOND;

void progress_init(Progress *progress, json_t *experiment) {
    *progress = (Progress){.experiment = json_incref(experiment),
                           .old_version = object_version(experiment),
                           .live = isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb")};
}

void progress_free(Progress *progress) {
    progress_clear(progress);
    json_decref(progress->best_key);
    map_each (entry, &progress->active)
        json_decref(entry->value);
    map_each (entry, &progress->versions)
        free(entry->value);
    map_free(&progress->active);
    map_free(&progress->versions);
    json_decref(progress->experiment);
    free(progress->waiting);
}

void progress_clear(Progress *progress) {
    if (progress->panel_shown)
        fputs("\r\033[J", stderr);
    progress->panel_shown = false;
}

static bool has_processes(const json_t *trial) {
    const json_t *attempts = doc_get(trial, "status.attempts");
    return text_equal(object_state(trial), "Running") ||
           text_equal(doc_text(json_array_get(attempts, json_array_size(attempts) - 1), "outcome"), "Running");
}

bool progress_is_busy(const Progress *progress) {
    map_each (entry, &progress->active)
        if (has_processes(entry->value))
            return true;
    return false;
}

// NAME  loss=0.25  x=1 y=2
static char *describe(const Progress *progress, const char *name, const json_t *object, const json_t *assignments) {
    AUTO_FREE char *value = metric_value(object, doc_text(progress->experiment, "spec.objective.objectiveMetricName"));
    AUTO_FREE char *shown = summary_value(value);
    AUTO_FREE char *parameters = summary_assignments(assignments, false);
    if (!value)
        return text_format("%s  %s", name, parameters);
    return text_format("%s  %s=%-9s  %s", name, doc_text(progress->experiment, "spec.objective.objectiveMetricName"),
                       shown, parameters);
}

static char *describe_trial(const Progress *progress, const json_t *trial) {
    return describe(progress, doc_text(trial, "metadata.name"), trial, doc_get(trial, "spec.parameterAssignments"));
}

// Rank keys compare element by element, lower first.
static bool ranks_before(const json_t *key, const json_t *other) {
    for (size_t i = 0; i < json_array_size(key) && i < json_array_size(other); i++) {
        double own = json_number_value(json_array_get(key, i)), others = json_number_value(json_array_get(other, i));
        if (own != others)
            return own < others;
    }
    return !other;
}

static bool improves(Progress *progress, const json_t *trial) {
    json_t *key = doc_get(trial, "status.rankKey");
    if (!text_equal(object_state(trial), "Succeeded") || json_is_false(doc_get(trial, "status.feasible")) || !key ||
        !ranks_before(key, progress->best_key))
        return false;
    json_decref(progress->best_key);
    progress->best_key = json_incref(key);
    return true;
}

static char *count_text(const Progress *progress) {
    int64_t most = doc_integer(progress->experiment, "spec.maxTrialCount", 0);
    int width = snprintf(NULL, 0, "%ld", most);
    return most ? text_format("%*ld/%ld", width, progress->finished, most) : text_format("%ld", progress->finished);
}

static void trial_finished(Progress *progress, const json_t *trial) {
    if (!doc_get(trial, "metadata.labels.trimpot/imported")) {
        progress->finished++;
        progress->finished_cost += json_number_value(doc_get(trial, "status.cost"));
    }
    bool best = improves(progress, trial);
    if (object_version(trial) <= progress->old_version)
        return;
    const char *state = object_state(trial), *message = doc_text(object_condition(trial), "message");
    bool succeeded = text_equal(state, "Succeeded");
    const char *remark = best                                               ? ", best so far"
                         : json_is_false(doc_get(trial, "status.feasible")) ? ", outside the constraints"
                                                                            : "";
    AUTO_FREE char *count = count_text(progress);
    AUTO_FREE char *description = describe_trial(progress, trial);
    progress_clear(progress);
    AUTO_FREE char *spent = summary_spent(progress->experiment, progress->finished_cost);
    print_note("[%s%s%s] %s  (%s%s%s%s)", count, spent ? ", " : "", spent ?: "", description, succeeded ? "" : state,
               succeeded ? "" : " after ", summary_duration(trial).text, remark);
    // The trials of one script are mostly misread alike, so one example will do.
    bool first_unread = message && !progress->unread_printed && strstr(message, "metrics could not be read");
    progress->unread_printed |= first_unread;
    if (first_unread || (message && (text_equal(state, "Failed") || text_equal(state, "MetricsUnavailable")))) {
        AUTO_FREE char *indented = text_replace(message, "\n", "\n    ");
        print_note("    %s", indented);
    }
}

static void observe_trial(Progress *progress, json_t *trial) {
    const char *name = doc_text(trial, "metadata.name");
    int64_t *version = map_get(&progress->versions, TEXT_KEY(name));
    if (version && *version >= object_version(trial))
        return;
    const json_t *before = map_get(&progress->active, TEXT_KEY(name));
    bool had_finished = version && (!before || object_is_finished(before));
    if (!version)
        map_put(&progress->versions, TEXT_KEY(name), version = NEW(int64_t));
    *version = object_version(trial);
    if (object_is_finished(trial) && !had_finished)
        trial_finished(progress, trial);
    json_decref((json_t *)before);
    if (!object_is_finished(trial) || has_processes(trial))
        map_put(&progress->active, TEXT_KEY(name), json_incref(trial));
    else
        map_remove(&progress->active, TEXT_KEY(name));
}

void progress_observe(void *context, json_t *object, bool deleted) {
    Progress *progress = context;
    if (object_address(object).kind == &kind_trial) {
        if (deleted)
            json_decref(map_remove(&progress->active, TEXT_KEY(doc_text(object, "metadata.name"))));
        else
            observe_trial(progress, object);
    } else if (!text_equal(doc_text(object, "metadata.uid"), doc_text(progress->experiment, "metadata.uid")) ||
               deleted) {
        progress->deleted = true;
    } else if (object_version(object) >= object_version(progress->experiment)) {
        size_t known = json_array_size(doc_get(progress->experiment, "status.warnings"));
        if (json_array_size(doc_get(object, "status.warnings")) > known)
            progress_clear(progress);
        summary_print_warnings(object, known);
        json_decref(progress->experiment);
        progress->experiment = json_incref(object);
    }
}

PRINTF_LIKE(2) static void add_line(Buffer *panel, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *line = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *safe = print_safe_line(line);
    buffer_format(panel, "%s\033[K\n", safe);
}

static void add_heading(Buffer *panel, const Progress *progress) {
    const json_t *experiment = progress->experiment;
    int64_t most = doc_integer(experiment, "spec.maxTrialCount", 0);
    int64_t failed = doc_integer(experiment, "status.trialsFailed", 0);
    AUTO_BUFFER Buffer line = {0};
    AUTO_FREE char *count = count_text(progress);
    AUTO_FREE char *spent = summary_spent(experiment, progress->finished_cost);
    double max_cost = json_number_value(doc_get(experiment, "spec.cost.max"));
    double used = fmax(most ? (double)progress->finished / (double)most : 0,
                       max_cost > 0 ? json_number_value(doc_get(experiment, "status.cost")) / max_cost : 0);
    for (int i = 0; (most || max_cost > 0) && i < BAR_WIDTH; i++)
        buffer_add(&line, i + 1 <= used * BAR_WIDTH + 1e-9 ? "━" : "·");
    buffer_format(&line, "%s%s trials%s%s", line.length ? "  " : "", count, spent ? ", " : "", spent ?: "");
    if (failed)
        buffer_format(&line, ", %ld failed", failed);
    add_line(panel, "%s  %s  %s", doc_text(experiment, "metadata.name"), line.data, summary_duration(experiment).text);
    if (!experiment_best_trial(experiment))
        return;
    const json_t *best = doc_get(experiment, "status.currentOptimalTrial");
    AUTO_FREE char *description =
        describe(progress, experiment_best_trial(experiment), experiment, doc_get(best, "parameterAssignments"));
    add_line(panel, "  best          %s", description);
}

static void add_trials(Buffer *panel, const Progress *progress) {
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int room =
        size.ws_row && size.ws_row - OTHER_PANEL_LINES < TRIALS_SHOWN ? size.ws_row - OTHER_PANEL_LINES : TRIALS_SHOWN;
    size_t left = progress->active.count;
    map_each (entry, &progress->active) {
        if (room-- <= 0)
            break;
        left--;
        const json_t *trial = entry->value;
        AUTO_FREE char *description = describe_trial(progress, trial);
        if (has_processes(trial))
            add_line(panel, "  running %-5s %s", summary_duration(trial).text, description);
        else
            add_line(panel, "  pending       %s  %s", entry->key, doc_text(object_condition(trial), "message") ?: "");
    }
    if (left)
        add_line(panel, "  and %zu more", left);
}

// Why nothing is running, or NULL.
static const char *reason_for_waiting(const Progress *progress) {
    if (progress_is_busy(progress) || object_is_finished(progress->experiment))
        return NULL;
    bool suspended = text_equal(object_state(progress->experiment), "Suspended");
    const json_t *waiter =
        progress->active.oldest && !suspended ? progress->active.oldest->value : progress->experiment;
    return doc_text(object_condition(waiter), "message");
}

static void draw_panel(Progress *progress) {
    AUTO_BUFFER Buffer panel = {0};
    add_heading(&panel, progress);
    add_trials(&panel, progress);
    if (!progress->active.count && reason_for_waiting(progress))
        add_line(&panel, "  %s", reason_for_waiting(progress));
    int lines = 0;
    for (const char *at = panel.data; (at = strchr(at, '\n')); at++)
        lines++;
    // With wrapping off, each line takes one row however wide it is.
    fprintf(stderr, "\r\033[?7l%s\033[J\033[?7h\033[%dA", panel.data, lines);
    progress->panel_shown = true;
}

// Without a panel, a reason for waiting is printed once it has been seen at two looks in a row.
static void print_waiting(Progress *progress) {
    const char *reason = reason_for_waiting(progress);
    if (!text_equal(reason, progress->waiting)) {
        text_assign(&progress->waiting, reason);
        progress->waiting_printed = false;
    } else if (reason && !progress->waiting_printed) {
        print_note("%s: %s", doc_text(progress->experiment, "metadata.name"), reason);
        progress->waiting_printed = true;
    }
}

Micros progress_draw(Progress *progress) {
    Micros now = clock_steady();
    if (now >= progress->next_draw) {
        (progress->live ? draw_panel : print_waiting)(progress);
        progress->next_draw = now + (progress->live ? FRAME : SECOND);
    }
    return progress->next_draw - now;
}
