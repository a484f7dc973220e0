// A plan, for people to read.
#include "base/text.h"
#include "trialgen/building.h"

static json_t *describe_value(const PlanVariable *variable) {
    if (variable->value && variable->source != VARIABLE_SECRET)
        return doc_string(variable->value);
    if (!variable->object)
        return json_string("<secret>");
    return json_sprintf("<%s %s%s%s>", variable->source == VARIABLE_SECRET ? "Secret" : "ConfigMap", variable->object,
                        variable->key ? ", key " : "", variable->key ? variable->key : "");
}

static json_t *describe_process(const PlanProcess *process) {
    json_t *argv = json_array(), *environment = json_object();
    array_each (word, &process->argv)
        json_array_append_new(argv, doc_string(*word));
    array_each (variable, &process->environment) {
        AUTO_FREE char *name = variable->object && !variable->key
                                   ? text_format("%s<each key of %s>", variable->name, variable->object)
                                   : text_copy(variable->name);
        json_object_set_new(environment, name, describe_value(variable));
    }
    return json_pack("{s:s, s:s*, s:o, s:o, s:o*, s:s, s:o*}", "name", process->name, "image", process->image, "argv",
                     argv, "env", environment, "workingDir", doc_string(process->working_folder), "log", process->log,
                     "sidecar", process->sidecar ? json_true() : NULL);
}

static json_t *describe_replica(const PlanReplica *replica) {
    static const char *const policies[] = {"Never", "OnFailure", "ExitCode"};
    json_t *init = replica->init.count ? json_array() : NULL, *containers = json_array(), *resources = json_object();
    array_each (process, &replica->init)
        json_array_append_new(init, describe_process(process));
    array_each (process, &replica->containers)
        json_array_append_new(containers, describe_process(process));
    if (replica->resources.cpu > 0)
        json_object_set_new(resources, "cpu", doc_number(replica->resources.cpu));
    if (replica->resources.memory > 0)
        json_object_set_new(resources, "memory", json_integer(replica->resources.memory));
    if (replica->resources.gpus > 0)
        json_object_set_new(resources, "gpus", doc_number(replica->resources.gpus));
    return json_pack("{s:s, s:o, s:s, s:b, s:o*, s:o}", "name", replica->name, "resources", resources, "restartPolicy",
                     policies[replica->restart], "decidesSuccess", replica->decides, "init", init, "containers",
                     containers);
}

static Plan *bind_to_descriptions(const Plan *plan) {
    size_t replicas = plan->replicas.count, count = 2 * replicas + plan->steps.count;
    AUTO_FREE char **texts = NEW_ARRAY(char *, count + 1);
    for (size_t i = 0; i < replicas; i++) {
        texts[i] = text_format("<address of %s>", plan->replicas.items[i].name);
        texts[replicas + i] = text_format("<port of %s>", plan->replicas.items[i].name);
    }
    for (size_t i = 0; i < plan->steps.count; i++)
        texts[2 * replicas + i] = text_format("<folder of %s>", plan->steps.items[i].process.name);
    const char *const *all = (const char *const *)texts;
    Plan *bound = plan_bind(plan, &(PlanBindings){all, all + replicas, "<metrics port>", "<generated files>",
                                                  all + 2 * replicas, "<agent>"});
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    return bound;
}

json_t *plan_to_json(const Plan *plan) {
    Plan *bound = bind_to_descriptions(plan);
    PlanProcesses processes = plan_processes(bound);
    array_each (process, &processes)
        if (!plan->in_containers) // an image is shown only if it is used
            text_assign(&(*process)->image, NULL);
    array_free(&processes);
    json_t *steps = plan->steps.count ? json_array() : NULL, *files = plan->files.count ? json_object() : NULL;
    json_t *replicas = json_array();
    array_each (step, &bound->steps)
        json_array_append_new(steps, describe_process(&step->process));
    array_each (replica, &bound->replicas)
        json_array_append_new(replicas, describe_replica(replica));
    array_each (file, &bound->files)
        json_object_set_new(files, file->name, doc_string(file->content));
    plan_free(bound);
    int64_t seconds = plan->deadline_seconds;
    if (seconds < 0 || (plan->running_seconds >= 0 && plan->running_seconds < seconds))
        seconds = plan->running_seconds;
    return json_pack("{s:o*, s:o, s:o*, s:s, s:i, s:o*, s:i}", "steps", steps, "replicas", replicas, "files", files,
                     "primaryLog", plan_primary(plan)->log, "backoffLimit", plan->backoff_limit,
                     "activeDeadlineSeconds", seconds < 0 ? NULL : json_integer(seconds), "priority", plan->priority);
}
