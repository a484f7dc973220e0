#include "trialgen/plan.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "trialgen/building.h"

enum { FIRST_SIGNAL_CODE = 128 };

Marker plan_marker(MarkerType type, size_t position) {
    Marker marker;
    snprintf(marker.text, sizeof marker.text, "%c%c%zu%c", MARKER_START, type, position, MARKER_END);
    return marker;
}

Plan *plan_new(void) {
    Plan *plan = NEW(Plan);
    *plan = (Plan){.deadline_seconds = -1,
                   .running_seconds = -1,
                   .grace_seconds = -1,
                   .priority = 1,
                   .resources_field = "resources"};
    return plan;
}

PlanReplica *plan_add_replica(Plan *plan, const char *job, const char *group, int index) {
    char *name = text_format("%s-%d", group, index);
    char *host = job ? text_format("%s-%s", job, name) : text_copy(name);
    array_push(&plan->replicas,
               {.group = text_copy(group), .index = index, .name = name, .host = host, .labels = json_object()});
    return &plan->replicas.items[plan->replicas.count - 1];
}

int plan_find_group(const Plan *plan, const char *group) {
    array_each (replica, &plan->replicas)
        if (text_equal(replica->group, group))
            return (int)(replica - plan->replicas.items);
    return -1;
}

size_t plan_group_size(const Plan *plan, const char *group) {
    size_t size = 0;
    array_each (replica, &plan->replicas)
        size += text_equal(replica->group, group);
    return size;
}

char *plan_add_file(Plan *plan, const char *name, const char *content) {
    array_push(&plan->files, {text_copy(name), text_copy(content)});
    return text_format("%s/%s", plan_marker(MARK_FILES, 0).text, name);
}

void process_add_words(PlanProcess *process, const char *const *words) {
    for (; *words; words++)
        array_push(&process->argv, text_copy(*words));
}

void process_set(PlanProcess *process, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    array_push(&process->environment, {.name = text_copy(name), .value = text_vformat(format, arguments)});
    va_end(arguments);
}

void process_add_list(PlanProcess *process, const json_t *words) {
    for (size_t i = 0; i < json_array_size(words); i++)
        array_push(&process->argv, text_copy(json_string_value(json_array_get(words, i))));
}

void process_set_all(PlanProcess *process, const json_t *variables) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)variables, name, value)
        process_set(process, name, "%s", json_string_value(value));
}

void replica_set(PlanReplica *replica, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *value = text_vformat(format, arguments);
    va_end(arguments);
    array_each (container, &replica->containers)
        process_set(container, name, "%s", value);
}

PlanProcesses plan_processes(Plan *plan) {
    PlanProcesses processes = {0};
    array_each (step, &plan->steps)
        array_push(&processes, &step->process);
    array_each (replica, &plan->replicas) {
        array_each (process, &replica->init)
            array_push(&processes, process);
        array_each (process, &replica->containers)
            array_push(&processes, process);
    }
    return processes;
}

const PlanProcess *plan_primary(const Plan *plan) {
    return &plan->replicas.items[plan->primary_replica].containers.items[plan->primary_container];
}

bool plan_retries(const Plan *plan, size_t replica, int exit_code, int failures) {
    PlanRestart restart = plan->replicas.items[replica].restart;
    return failures < plan->backoff_limit &&
           (restart == RESTART_ON_FAILURE || (restart == RESTART_ON_SIGNAL && exit_code >= FIRST_SIGNAL_CODE));
}

void variable_free(PlanVariable *variable) {
    free(variable->name);
    free(variable->value);
    free(variable->object);
    free(variable->key);
}

static void free_process(PlanProcess *process) {
    free(process->name);
    free(process->log);
    free(process->working_folder);
    array_each (word, &process->argv)
        free(*word);
    array_free(&process->argv);
    array_each (variable, &process->environment)
        variable_free(variable);
    array_free(&process->environment);
    free(process->image);
    free(process->pull_policy);
    array_each (mount, &process->mounts) {
        free(mount->source);
        free(mount->target);
    }
    array_free(&process->mounts);
}

void plan_free(Plan *plan) {
    if (!plan)
        return;
    PlanProcesses processes = plan_processes(plan);
    array_each (process, &processes)
        free_process(*process);
    array_free(&processes);
    array_each (replica, &plan->replicas) {
        free(replica->group);
        free(replica->name);
        free(replica->host);
        json_decref(replica->labels);
        array_free(&replica->init);
        array_free(&replica->containers);
    }
    array_each (step, &plan->steps)
        free(step->key);
    array_each (file, &plan->files) {
        free(file->name);
        free(file->content);
    }
    array_free(&plan->replicas);
    array_free(&plan->steps);
    array_free(&plan->files);
    faults_free(&plan->gaps);
    free(plan->namespace);
    free(plan);
}
