#include "base/text.h"
#include "server/runners/runner.h"

extern const RunnerType EXTERNAL_RUNNER;
extern const RunnerType KUBERNETES_RUNNER;
extern const RunnerType LOCAL_RUNNER;
extern const RunnerType PAI_DLC_RUNNER;
extern const RunnerType SLURM_RUNNER;

static const RunnerType *const TYPES[] = {
    &LOCAL_RUNNER, &KUBERNETES_RUNNER, &SLURM_RUNNER, &PAI_DLC_RUNNER, &EXTERNAL_RUNNER, NULL,
};

const RunnerType *const *runner_types(void) {
    return TYPES;
}

const char **runner_names(void) {
    const char **names = NEW_ARRAY(const char *, COUNT_OF(TYPES));
    for (size_t i = 0; TYPES[i]; i++)
        names[i] = TYPES[i]->name;
    return names;
}

const RunnerType *runner_find(const char *name) {
    const RunnerType *const *type = TYPES;
    while (*type && !text_equal((*type)->name, name))
        type++;
    return *type;
}
