// Fills in what is known only at launch.
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "trialgen/building.h"

// Variables that repeat each other can double in size at every step. Past this many bytes for one process, more than
// the kernel starts a program with, $(NAME) stays as it is.
enum { MOST_EXPANDED_BYTES = 4 << 20 };

typedef struct {
    const Plan *plan;
    const PlanBindings *bindings;
    Map variables; // of the process that is being bound, by name
    size_t expanded;
} Binder;

static const char *item(const char *const *list, size_t position, size_t count) {
    return list && position < count ? list[position] : NULL;
}

static const char *marker_value(const Binder *binder, MarkerType type, size_t position) {
    const PlanBindings *bindings = binder->bindings;
    switch (type) {
    case MARK_ADDRESS:
        return item(bindings->addresses, position, binder->plan->replicas.count);
    case MARK_PORT:
        return item(bindings->ports, position, binder->plan->replicas.count);
    case MARK_STEP:
        return item(bindings->step_folders, position, binder->plan->steps.count);
    case MARK_METRICS_PORT:
        return bindings->metrics_port;
    case MARK_FILES:
        return bindings->files_folder;
    case MARK_AGENT:
        return bindings->agent;
    default:
        return NULL;
    }
}

// Each of these two adds what stands at the start of `text`, and returns where that ends.
static const char *add_marker(const Binder *binder, Buffer *out, const char *text) {
    char *end = NULL;
    size_t position = text[1] ? strtoul(text + 2, &end, 10) : 0;
    if (!end || (unsigned char)*end != MARKER_END) { // a folder's name that is not UTF-8
        buffer_add_char(out, *text);
        return text + 1;
    }
    const char *value = marker_value(binder, (MarkerType)text[1], position);
    buffer_add(out, value ? value : "");
    return end + 1;
}

// As in Kubernetes, $$ is one $, and a reference to an unknown variable stays.
static const char *add_expansion(Binder *binder, Buffer *out, const char *text) {
    size_t length = text[1] == '(' ? strcspn(text + 2, "$)") : 0;
    if (length && text[2 + length] == ')' && binder->expanded < MOST_EXPANDED_BYTES) {
        const PlanVariable *own = map_get(&binder->variables, text + 2, length);
        const char *value =
            own ? own->value : json_string_value(json_object_getn(binder->bindings->environment, text + 2, length));
        if (value) {
            binder->expanded += strlen(value);
            buffer_add(out, value);
            return text + length + 3;
        }
    }
    buffer_add_char(out, '$');
    return text + (text[1] == '$' ? 2 : 1);
}

static char *bind_text(Binder *binder, const char *text, bool expands) {
    if (!text)
        return NULL;
    Buffer out = {0};
    while (*text) {
        size_t plain = strcspn(text, expands ? "\xff$" : "\xff");
        buffer_append(&out, text, plain);
        text += plain;
        if (*text)
            text = *text == '$' ? add_expansion(binder, &out, text) : add_marker(binder, &out, text);
    }
    return buffer_detach(&out);
}

static void bind_environment(Binder *binder, const PlanProcess *process, PlanProcess *bound) {
    // Room for all, so that the map's pointers stay valid.
    bound->environment.capacity = process->environment.count + 1;
    bound->environment.items = NEW_ARRAY(PlanVariable, bound->environment.capacity);
    array_each (variable, &process->environment) {
        PlanVariable copy = {text_copy(variable->name),
                             bind_text(binder, variable->value, variable->expands),
                             false,
                             variable->source,
                             text_copy(variable->object),
                             text_copy(variable->key),
                             variable->optional};
        PlanVariable *slot = copy.value ? map_get(&binder->variables, TEXT_KEY(copy.name)) : NULL;
        if (slot)
            variable_free(slot);
        else
            slot = &bound->environment.items[bound->environment.count++];
        *slot = copy;
        if (copy.value)
            map_put(&binder->variables, TEXT_KEY(copy.name), slot);
    }
}

static PlanProcess bind_process(const Plan *plan, const PlanBindings *bindings, const PlanProcess *process) {
    Binder binder = {plan, bindings};
    PlanProcess bound = {.name = text_copy(process->name),
                         .log = text_copy(process->log),
                         .working_folder = bind_text(&binder, process->working_folder, false),
                         .sidecar = process->sidecar,
                         .agent_target = process->agent_target,
                         .linger_seconds = process->linger_seconds,
                         .image = text_copy(process->image),
                         .pull_policy = text_copy(process->pull_policy),
                         .uses_entry_point = process->uses_entry_point,
                         .limits = process->limits};
    array_each (mount, &process->mounts)
        array_push(&bound.mounts,
                   {bind_text(&binder, mount->source, false), text_copy(mount->target), mount->kind, mount->read_only});
    bind_environment(&binder, process, &bound);
    array_each (word, &process->argv)
        array_push(&bound.argv, bind_text(&binder, *word, process->expands));
    map_free(&binder.variables);
    return bound;
}

static PlanReplica bind_replica(const Plan *plan, const PlanBindings *bindings, const PlanReplica *replica) {
    PlanReplica bound = *replica;
    bound.group = text_copy(replica->group);
    bound.name = text_copy(replica->name);
    bound.host = text_copy(replica->host);
    bound.labels = json_deep_copy(replica->labels);
    memset(&bound.init, 0, sizeof bound.init);
    memset(&bound.containers, 0, sizeof bound.containers);
    array_each (process, &replica->init)
        array_push(&bound.init, bind_process(plan, bindings, process));
    array_each (process, &replica->containers)
        array_push(&bound.containers, bind_process(plan, bindings, process));
    return bound;
}

Plan *plan_bind(const Plan *plan, const PlanBindings *bindings) {
    Plan *bound = memory_copy(plan, sizeof *plan);
    bound->namespace = text_copy(plan->namespace);
    memset(&bound->replicas, 0, sizeof bound->replicas);
    memset(&bound->steps, 0, sizeof bound->steps);
    memset(&bound->files, 0, sizeof bound->files);
    bound->gaps = (Faults){0};
    faults_merge(&bound->gaps, "", &plan->gaps);
    array_each (replica, &plan->replicas)
        array_push(&bound->replicas, bind_replica(plan, bindings, replica));
    array_each (step, &plan->steps)
        array_push(&bound->steps,
                   {text_copy(step->key), step->per_experiment, bind_process(plan, bindings, &step->process)});
    Binder binder = {plan, bindings};
    array_each (file, &plan->files)
        array_push(&bound->files, {text_copy(file->name), bind_text(&binder, file->content, false)});
    return bound;
}
