#include "tests/unit/trialgen/support.h"

#include <string.h>

void plan_free_indirect(Plan **plan) {
    plan_free(*plan);
}

json_t *example_job(const JobKind *kind, const char *command) {
    AUTO_FREE char *text = text_replace(kind->example, "COMMAND", command);
    return unit_json(text);
}

json_t *example_with(const char *name, const char *changes) {
    const JobKind *const *kind = kind_all();
    while (!text_equal((*kind)->name, name))
        kind++;
    json_t *job = example_job(*kind, "train");
    json_auto_t *overlay = unit_json(changes);
    json_object_update_recursive(job, overlay);
    return job;
}

static void print_faults(const Faults *faults) {
    array_each (fault, &faults->list)
        print_message("%s: %s: %s\n", fault->warning ? "warning" : "error", fault->field, fault->message);
}

Plan *lowered(const json_t *job, const json_t *config) {
    AUTO_FAULTS Faults faults = {0};
    Plan *plan = kind_lower(job, NULL, config, &faults);
    if (!plan)
        print_faults(&faults);
    assert_non_null(plan);
    return plan;
}

Plan *bound(const Plan *plan) {
    static const char *const addresses[] = {"host0", "host1", "host2", "host3", "host4"};
    static const char *const ports[] = {"7000", "7001", "7002", "7003", "7004"}, *const steps[] = {"/step0", "/step1"};
    assert_true(plan->replicas.count <= COUNT_OF(addresses));
    const char *granted[COUNT_OF(ports)] = {0};
    for (size_t i = 0; i < plan->replicas.count; i++)
        granted[i] = plan->replicas.items[i].needs_port ? ports[i] : "<not asked for>";
    json_auto_t *environment = unit_json("{'TRIMPOT_TRIAL_DIR': '/trial'}");
    return plan_bind(plan, &(PlanBindings){addresses, granted, "9100", "/files", steps, "/agent", environment});
}

const char *variable_of(const Plan *plan, size_t replica, const char *name) {
    array_each (variable, &plan->replicas.items[replica].containers.items->environment)
        if (text_equal(variable->name, name))
            return variable->value;
    return NULL;
}

void assert_argv(const PlanProcess *process, const char *words) {
    AUTO_BUFFER Buffer joined = {0};
    array_each (word, &process->argv)
        buffer_format(&joined, "%s%s", word > process->argv.items ? "|" : "", *word);
    assert_string_equal(buffer_text(&joined), words);
}

void assert_json(const json_t *value, const char *expected) {
    json_auto_t *parsed = unit_json(expected);
    AUTO_FREE char *text = value ? doc_to_json(value) : text_copy("nothing");
    if (!json_equal(value, parsed))
        fail_msg("%s is not %s", text, expected);
}

void assert_fault(const Faults *faults, bool warning, const char *field, const char *part) {
    array_each (fault, &faults->list)
        if (fault->warning == warning && text_equal(fault->field, field) && strstr(fault->message, part))
            return;
    print_faults(faults);
    fail_msg("no fault of %s says \"%s\"", field, part);
}

void assert_refused(const char *name, const char *changes, const char *field, const char *part) {
    json_auto_t *job = example_with(name, changes);
    AUTO_FAULTS Faults faults = {0};
    assert_null(kind_lower(job, NULL, NULL, &faults));
    assert_fault(&faults, false, field, part);
}
