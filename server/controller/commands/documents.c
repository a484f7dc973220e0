// Creating, replacing and deleting ConfigMaps and Secrets.
#include "store/documents.h"
#include "base/text.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/trials/scheduler.h"
#include "server/views/objects.h"

static void store_change(State *state, CommandKind kind, DocumentRow *row) {
    row->version = ++state->version;
    if (kind == COMMAND_DELETE) {
        json_auto_t *object = object_document(row);
        store_remove_document(state->store, row->id);
        store_add_deletion(state->store, &(DeletionRow){row->version, row->resource, doc_get(object, "metadata")});
        store_forget_deletions(state->store, 0);
        return;
    }
    if (kind == COMMAND_CREATE)
        row->created_version = row->version;
    store_save_document(state->store, row);
    // Trials and experiments may be waiting for it.
    map_each (entry, &state->experiments) {
        Experiment *experiment = entry->value;
        const char *template_namespace =
            doc_text(experiment->spec->manifest, "spec.trialTemplate.configMap.configMapNamespace");
        if (text_equal(experiment->row.namespace, row->namespace) || text_equal(template_namespace, row->namespace))
            scheduler_reconsider(experiment);
        if (text_equal(experiment->row.namespace, row->namespace))
            deliveries_reconsider(experiment);
    }
}

void command_change_document(Call *call) {
    const Command *command = call->command;
    bool creating = command->kind == COMMAND_CREATE;
    const char *namespace = creating ? doc_text(command->body, "metadata.namespace") : command->namespace;
    const char *name = creating ? doc_text(command->body, "metadata.name") : command->name;
    AUTO_DOCUMENT DocumentRow row = {0};
    if (store_find_document(call->state->store, command->resource, namespace, name, &row) == creating) {
        (creating ? object_exists : object_not_found)(&call->error, command->resource, namespace, name);
        call_fail(call);
        return;
    }
    if (!call_check_version(call, row.version))
        return;
    if (creating)
        row = (DocumentRow){0, command->resource, text_copy(namespace), text_copy(name), store_new_uid(), clock_now()};
    bool differs = command->kind == COMMAND_DELETE || !json_equal(row.manifest, command->body);
    if (command->kind != COMMAND_DELETE) {
        json_decref(row.manifest);
        row.manifest = json_incref(command->body);
    }
    if (differs && !command->dry_run)
        store_change(call->state, command->kind, &row);
    call_succeed(call, object_document(&row));
}
