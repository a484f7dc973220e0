#include "trialgen/steps.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/schema.h"
#include "base/text.h"

static const char CHECKOUT_SCRIPT[] = {
#include "scripts/checkout.sh.inc"
};
static const char ENVIRONMENT_SCRIPT[] = {
#include "scripts/environment.sh.inc"
};

// A step that runs `script` with its folder as the first argument.
static PlanProcess *add_step(Plan *plan, const char *name, const char *script) {
    AUTO_FREE char *file_name = text_format("%s.sh", name), *file = plan_add_file(plan, file_name, script);
    PlanStep step = {.per_experiment = true, .process = {.name = text_copy(name), .log = text_copy(name)}};
    process_add_words(&step.process, CHOICES("sh", file, plan_marker(MARK_STEP, plan->steps.count).text));
    array_push(&plan->steps, step);
    return &plan->steps.items[plan->steps.count - 1].process;
}

// Keys the last step by all that it is given and by the step before it, since any of that may be tuned.
static size_t finish_step(Plan *plan) {
    PlanStep *step = &plan->steps.items[plan->steps.count - 1];
    AUTO_BUFFER Buffer inputs = {0};
    buffer_format(&inputs, "%s\n%s\n", step > plan->steps.items ? step[-1].key : "",
                  step->process.working_folder ? step->process.working_folder : "");
    array_each (word, &step->process.argv)
        buffer_append(&inputs, *word, strlen(*word) + 1);
    array_each (variable, &step->process.environment)
        buffer_format(&inputs, "%s=%s%c", variable->name, variable->value, 0);
    if (step->process.image && plan->in_containers)
        buffer_add(&inputs, step->process.image);
    step->key = text_format("%s-%016" PRIx64, step->process.name, hash_bytes(inputs.data, inputs.length));
    return plan->steps.count - 1;
}

size_t step_add_checkout(Plan *plan, const char *url, const char *branch, const char *commit, bool prefers_master) {
    AUTO_FREE char *script = text_format("prefers_master=%s\n%s", prefers_master ? "yes" : "", CHECKOUT_SCRIPT);
    process_add_words(add_step(plan, "checkout", script), CHOICES(url, branch ? branch : "", commit ? commit : ""));
    return finish_step(plan);
}

size_t step_add_environment(Plan *plan, const json_t *pip_arguments, const char *working_folder,
                            const json_t *variables) {
    PlanProcess *process = add_step(plan, "environment", ENVIRONMENT_SCRIPT);
    if (plan->in_containers && plan->replicas.count && plan->replicas.items->containers.count)
        process->image = text_copy(plan->replicas.items->containers.items->image);
    process->working_folder = text_copy(working_folder);
    process_add_list(process, pip_arguments);
    process_set_all(process, variables);
    return finish_step(plan);
}

void step_activate(size_t environment, PlanProcess *process) {
    PlanProcess inner = *process;
    memset(&process->argv, 0, sizeof process->argv);
    process_set(process, "VIRTUAL_ENV", "%s", plan_marker(MARK_STEP, environment).text);
    process_add_words(process, CHOICES("sh", "-c", "PATH=$VIRTUAL_ENV/bin:$PATH; exec \"$@\"", "sh"));
    array_each (word, &inner.argv)
        array_push(&process->argv, *word);
    array_free(&inner.argv);
}
