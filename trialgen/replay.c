#include "trialgen/replay.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "trialgen/building.h"

// Stands on both sides of the name of a shell variable.
#define REFERENCE "\375"
#define SCRATCH REPLAY_TRIAL_FOLDER "/.replay"

enum { FIRST_PORT = 29500 };

// One word, in which only references are expanded.
static void add_word(Buffer *out, const char *text) {
    AUTO_FREE char *copy = text_copy(text);
    bool is_name = false;
    buffer_add(out, *text ? "" : "''");
    for (char *rest = copy, *piece; (piece = strsep(&rest, REFERENCE)); is_name = !is_name) {
        AUTO_FREE char *quoted = is_name ? text_format("\"${%s?}\"", piece) : text_shell_quote(piece);
        buffer_add(out, *piece ? quoted : "");
    }
}

// `words` ends in NULL.
static void add_line(Buffer *out, const char *start, const char *const *words) {
    buffer_add(out, start);
    for (; *words; words++) {
        buffer_add_char(out, ' ');
        add_word(out, *words);
    }
    buffer_add_char(out, '\n');
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_assignment(Buffer *out, const char *name, const char *value) {
    add_word(out, name);
    buffer_add_char(out, '=');
    add_word(out, value);
}

static void add_program(Buffer *out, const PlanProcess *process) {
    array_each (word, &process->argv) {
        buffer_add(out, word == process->argv.items ? "" : " ");
        add_word(out, *word);
    }
}

// `env` takes any variable's name, and runs no alias, function or built-in.
static void add_process(Buffer *out, const PlanProcess *process) {
    if (process->working_folder) {
        buffer_add(out, "(cd -- ");
        add_word(out, process->working_folder);
        buffer_add(out, " && ");
    }
    buffer_add(out, "env -- ");
    array_each (variable, &process->environment)
        if (variable->value) {
            add_assignment(out, variable->name, variable->value);
            buffer_add_char(out, ' ');
        }
    add_program(out, process);
    buffer_add(out, process->working_folder ? ")\n" : "\n");
}

static void add_surroundings(Buffer *out, const ReplaySetting *setting) {
    buffer_add(out, "unset TRIMPOT_URL TRIMPOT_TOKEN\nexport TRIMPOT_TRIAL_DIR=\"$(mktemp -d)\"\n");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)setting->variables, name, value) {
        buffer_add(out, "export ");
        add_assignment(out, name, json_string_value(value));
        buffer_add_char(out, '\n');
    }
    if (setting->working_folder)
        add_line(out, "cd --", WORDS(setting->working_folder));
    if (setting->metrics_folder)
        add_line(out, "mkdir -p --", WORDS(setting->metrics_folder));
    if (setting->checkpoint_folder)
        add_line(out, "mkdir -p --", WORDS(setting->checkpoint_folder));
    if (setting->checkpoint_folder && setting->parent_checkpoint) {
        AUTO_FREE char *content = text_format("%s/.", setting->parent_checkpoint);
        add_line(out, "cp -R --", WORDS(content, setting->checkpoint_folder));
    }
}

static void add_preparation(Buffer *out, const Plan *plan, char *const *step_folders) {
    array_each (file, &plan->files) {
        AUTO_FREE char *path = text_format(SCRATCH "/%s", file->name);
        add_line(out, "mkdir -p", WORDS(SCRATCH));
        add_line(out, ">", WORDS(path, "printf", "%s", file->content));
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        add_line(out, "mkdir -p", WORDS(step_folders[i]));
        add_process(out, &plan->steps.items[i].process);
    }
    array_each (process, &plan->replicas.items[plan->primary_replica].init)
        add_process(out, process);
}

// Returns the shell's variables that stand for them, separated by commas.
static char *refer_to_secrets(Plan *plan) {
    json_auto_t *seen = json_object();
    Buffer names = {0};
    PlanProcesses processes = plan_processes(plan);
    array_each (process, &processes)
        array_each (variable, &(*process)->environment) {
            if (variable->source != VARIABLE_SECRET || !variable->value)
                continue;
            AUTO_FREE char *name = text_copy(variable->name);
            for (char *at = name; *at; at++)
                *at = isalpha((unsigned char)*at) || (at > name && isdigit((unsigned char)*at)) ? *at : '_';
            free(variable->value);
            variable->value = text_format(REFERENCE "%s" REFERENCE, name);
            if (!json_object_get(seen, name))
                buffer_format(&names, "%s%s", names.length ? ", " : "", name);
            json_object_set(seen, name, json_true());
        }
    array_free(&processes);
    return buffer_detach(&names);
}

static json_t *write_command(const Plan *plan, const ReplaySetting *setting) {
    size_t replicas = plan->replicas.count;
    ARRAY(char *) texts = {0}; // addresses, ports, the metrics port, and the steps' folders
    for (size_t i = 0; i < replicas; i++)
        array_push(&texts, text_copy("127.0.0.1"));
    for (size_t i = 0; i <= replicas; i++)
        array_push(&texts, text_format("%zu", FIRST_PORT + i));
    for (size_t i = 0; i < plan->steps.count; i++)
        array_push(&texts, text_format(SCRATCH "/step-%zu", i));
    json_auto_t *environment = json_copy((json_t *)setting->variables);
    json_object_set_new(environment, "TRIMPOT_TRIAL_DIR", json_string_nocheck(REPLAY_TRIAL_FOLDER));
    const char *const *all = (const char *const *)texts.items;
    Plan *bound = plan_bind(plan, &(PlanBindings){.addresses = all,
                                                  .ports = all + replicas,
                                                  .metrics_port = all[2 * replicas],
                                                  .files_folder = SCRATCH,
                                                  .step_folders = all + 2 * replicas + 1,
                                                  .environment = environment});
    AUTO_BUFFER Buffer command = {0}, program = {0};
    buffer_add(&command, "(\nset -e\n");
    add_surroundings(&command, setting);
    add_preparation(&command, bound, texts.items + 2 * replicas + 1);
    add_process(&command, plan_primary(bound));
    buffer_add(&command, ")");
    add_program(&program, plan_primary(bound));
    plan_free(bound);
    array_each (text, &texts)
        free(*text);
    array_free(&texts);
    return json_pack("{s:o, s:o}", "command", doc_string(command.data), "program", doc_string(buffer_text(&program)));
}

json_t *plan_replay(Plan *plan, const ReplaySetting *setting) {
    const PlanProcess *primary = plan_primary(plan);
    if (plan->needs_agent || !primary->argv.count || (setting->in_image && primary->uses_entry_point))
        return json_pack("{s:[s]}", "notes",
                         plan->needs_agent ? "The job starts programs on its replicas, which no one command can do."
                                           : "The job runs its image's own entry point, and names no command.");
    AUTO_FREE char *secrets = refer_to_secrets(plan);
    json_t *replay = write_command(plan, setting), *notes = json_array();
    if (secrets && *secrets)
        json_array_append_new(notes, json_sprintf("Set these first, which come from Secrets: %s.", secrets));
    if (setting->in_image && primary->image)
        json_array_append_new(notes, json_sprintf("Run it in the image %s.", primary->image));
    if (plan->replicas.count > 1)
        json_array_append_new(notes,
                              json_sprintf("This is only the primary one of %zu replicas.", plan->replicas.count));
    if (plan->replicas.items[plan->primary_replica].containers.count > 1)
        json_array_append_new(notes, json_string("The containers beside the primary one are left out."));
    json_object_set_new(replay, "notes", notes);
    return replay;
}
