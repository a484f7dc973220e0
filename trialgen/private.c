// Gives each trial its own copy of a path or port that the template names, so that parallel trials never collide.
#include <ctype.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "trialgen/building.h"
#include "trialgen/render.h"
#include "trialgen/shell.h"

#define PORT_VARIABLE "TRIMPOT_METRICS_PORT"

typedef struct {
    const char *from;
    const char *to;      // NULL only counts
    const char *settled; // may be NULL
    // Whether the occurrence from `start` to `end` of `text` is a mention, and not part of something else.
    bool (*is_mention)(const char *text, const char *start, const char *end);
    size_t count;
} Rewrite;

static bool is_name_character(char character) {
    return character && (isalnum((unsigned char)character) || (character & 0x80) || strchr("._-~", character));
}

static bool is_path_or_under(const char *text, const char *start, const char *end) {
    bool after_scheme = start - text >= 7 && text_starts_with(start - 7, "file://");
    bool continues = start > text && (is_name_character(start[-1]) || strchr("/})", start[-1]));
    return (after_scheme || !continues) && !is_name_character(*end);
}

static bool is_path_alone(const char *text, const char *start, const char *end) {
    return is_path_or_under(text, start, end) && (*end != '/' || !is_name_character(end[1]));
}

// A relative path could be any word of a script, so only a whole argument or an option's value counts.
static bool is_whole_value(const char *text, const char *start, const char *end) {
    return (start == text || (start[-1] == '=' && *text == '-')) && (!*end || text_equal(end, "/"));
}

static bool is_whole_number(const char *text, const char *start, const char *end) {
    bool continues = start > text && (isalnum((unsigned char)start[-1]) || strchr("._", start[-1]));
    return !continues && !isalnum((unsigned char)*end) && *end != '_' && *end != '.';
}

static bool is_anywhere(const char *text, const char *start, const char *end) {
    return true;
}

static void rewrite_text(Rewrite *rewrite, char **slot, bool is_script) {
    if (!*slot || !strstr(*slot, rewrite->from))
        return;
    Script out = {0};
    const char *rest = *slot;
    for (const char *start; (start = strstr(rest, rewrite->from));) {
        const char *end = start + strlen(rewrite->from);
        bool mention =
            rewrite->is_mention(*slot, start, end) && !(rewrite->settled && text_starts_with(start, rewrite->settled));
        rewrite->count += mention;
        buffer_append(&out.text, rest, (mention && rewrite->to ? start : end) - rest);
        if (mention && rewrite->to && is_script)
            script_add_value(&out, rewrite->to);
        else if (mention && rewrite->to)
            buffer_add(&out.text, rewrite->to);
        rest = end;
    }
    buffer_add(&out.text, rest);
    free(*slot);
    *slot = buffer_detach(&out.text);
}

static void rewrite_process(Rewrite *rewrite, PlanProcess *process, bool quote_scripts) {
    char **argv = process->argv.items;
    for (size_t i = 0; i < process->argv.count; i++)
        rewrite_text(rewrite, &argv[i],
                     quote_scripts && i >= 2 &&
                         (shell_runs_script(argv[0], argv[i - 1]) || shell_runs_script(argv[i - 2], argv[i - 1])));
    array_each (variable, &process->environment)
        if (variable->source == VARIABLE_TEXT)
            rewrite_text(rewrite, &variable->value, false);
    rewrite_text(rewrite, &process->working_folder, false);
}

static bool rewrite_plan(Plan *plan, Rewrite rewrite) {
    PlanProcesses processes = plan_processes(plan);
    array_each (process, &processes)
        rewrite_process(&rewrite, *process, true);
    array_free(&processes);
    return rewrite.count > 0;
}

static char *without_final_slashes(const char *path) {
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    return text_slice(path, length);
}

bool plan_move_path(Plan *plan, const char *from, const char *to, const char *settled) {
    AUTO_FREE char *path = without_final_slashes(from);
    return *path && rewrite_plan(plan, (Rewrite){path, to, settled, is_path_or_under});
}

char *render_private_path(Plan *plan, const char *path, bool or_its_folder, const char *trial_folder) {
    AUTO_FREE char *from = without_final_slashes(path);
    AUTO_FREE char *to = text_format("%s%s%s", trial_folder, *path == '/' ? "" : "/", from);
    if (!*from)
        return NULL;
    if (*path != '/') {
        rewrite_plan(plan, (Rewrite){from, to, NULL, is_whole_value});
        return TAKE(to);
    }
    // The folder moves with all that is in it only if it is itself named: a script may live beside the metrics file.
    AUTO_FREE char *folder = text_slice(from, strrchr(from, '/') - from);
    AUTO_FREE char *moved_folder = text_format("%s%s", trial_folder, folder);
    if (or_its_folder && *folder && rewrite_plan(plan, (Rewrite){folder, NULL, trial_folder, is_path_alone})) {
        plan_move_path(plan, folder, moved_folder, trial_folder);
        return TAKE(to);
    }
    bool moved_before = rewrite_plan(plan, (Rewrite){to, NULL, NULL, is_anywhere});
    return plan_move_path(plan, from, to, trial_folder) || moved_before ? TAKE(to) : NULL;
}

bool render_private_port(Plan *plan, int port) {
    PlanReplica *primary = &plan->replicas.items[plan->primary_replica];
    NumberText digits = number_text(port);
    Marker own = plan_marker(MARK_METRICS_PORT, 0);
    Rewrite number = {digits.text, own.text, NULL, is_whole_number},
            variable = {PORT_VARIABLE, NULL, NULL, is_anywhere};
    array_each (container, &primary->containers) {
        rewrite_process(&number, container, false);
        rewrite_process(&variable, container, false);
    }
    plan->needs_metrics_port = number.count || variable.count;
    array_each (container, &primary->containers) {
        // It goes first, so that the other variables can refer to it.
        process_set(container, PORT_VARIABLE, "%s", plan->needs_metrics_port ? own.text : digits.text);
        PlanVariable *variables = container->environment.items, added = variables[container->environment.count - 1];
        memmove(variables + 1, variables, (container->environment.count - 1) * sizeof *variables);
        variables[0] = added;
    }
    return plan->needs_metrics_port;
}

bool render_name_objective(Plan *plan, const char *metric) {
    return rewrite_plan(plan, (Rewrite){plan_marker(MARK_OBJECTIVE, 0).text, metric, NULL, is_anywhere});
}
