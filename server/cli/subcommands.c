#include "server/cli/subcommand.h"

#include "base/text.h"
#include "server/cli/print.h"

const Flag flag_config = {"config", 0, "FILE", "The service's configuration"};
const Flag flag_data = {"data", 0, "DIR", "The data folder (default ./.trimpot)"};
const Flag flag_filename = {"filename", 'f', "FILE", "A manifest, or - for standard input"};
const Flag flag_help = {"help", 'h', NULL, "Show this help"};
const Flag flag_namespace = {"namespace", 'n', "NAME", "The namespace (default: default)"};

extern const Subcommand advise_command;
extern const Subcommand apply_command;
extern const Subcommand backup_command;
extern const Subcommand command_command;
extern const Subcommand completion_command;
extern const Subcommand convert_command;
extern const Subcommand delete_command;
extern const Subcommand export_command;
extern const Subcommand get_command;
extern const Subcommand help_command;
extern const Subcommand invalidate_command;
extern const Subcommand kill_command;
extern const Subcommand kubeconfig_command;
extern const Subcommand logs_command;
extern const Subcommand manual_command;
extern const Subcommand queue_command;
extern const Subcommand render_command;
extern const Subcommand report_command;
extern const Subcommand restore_command;
extern const Subcommand resume_command;
extern const Subcommand retry_command;
extern const Subcommand run_command;
extern const Subcommand serve_command;
extern const Subcommand serve_local_command;
extern const Subcommand sidecar_command;
extern const Subcommand suspend_command;
extern const Subcommand token_command;
extern const Subcommand validate_command;
extern const Subcommand version_command;
extern const Subcommand wait_command;
extern const Subcommand worker_command;

const Subcommand *const *subcommands(void) {
    // In the order of --help.
    static const Subcommand *const table[] = {
        &run_command,         //
        &serve_command,       //
        &worker_command,      //
        &validate_command,    //
        &render_command,      //
        &convert_command,     //
        &apply_command,       //
        &get_command,         //
        &advise_command,      //
        &logs_command,        //
        &command_command,     //
        &wait_command,        //
        &suspend_command,     //
        &resume_command,      //
        &kill_command,        //
        &retry_command,       //
        &queue_command,       //
        &invalidate_command,  //
        &delete_command,      //
        &export_command,      //
        &report_command,      //
        &token_command,       //
        &backup_command,      //
        &restore_command,     //
        &kubeconfig_command,  //
        &completion_command,  //
        &version_command,     //
        &help_command,        //
        &manual_command,      //
        &sidecar_command,     //
        &serve_local_command, //
        NULL,
    };
    return table;
}

const Subcommand *subcommand_find(const char *name) {
    ARRAY(const char *) names = {0};
    const Subcommand *found = NULL;
    for (const Subcommand *const *command = subcommands(); *command; command++) {
        if (text_equal((*command)->name, name))
            found = *command;
        if (!(*command)->hidden)
            array_push(&names, (*command)->name);
    }
    array_push(&names, NULL);
    const char *nearest = text_nearest(name, names.items);
    array_free(&names);
    if (!found && nearest)
        print_note("trimpot: there is no command \"%s\"; did you mean \"%s\"?", name, nearest);
    else if (!found)
        print_note("trimpot: there is no command \"%s\"; `trimpot --help` lists them", name);
    return found;
}
