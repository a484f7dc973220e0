// Every early-stopping rule.
#include <pthread.h>

#include "algorithms/stoppers/type.h"
#include "base/text.h"

extern const StopperType asha_stopper;
extern const StopperType auto_stopper;
extern const StopperType median_stopper;

static const StopperType *const types[] = {
    &auto_stopper,
    &median_stopper,
    &asha_stopper,
};

static const char *names[COUNT_OF(types) + 1];

static void list_names(void) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        names[i] = types[i]->name;
}

const char *const *stopper_algorithms(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_names);
    return names;
}

const StopperType *stopper_find(const char *name) {
    int index = text_index(name, stopper_algorithms());
    return index < 0 ? NULL : types[index];
}

void stopper_check(const char *algorithm, const Settings *settings, Faults *faults) {
    const StopperType *type = stopper_find(algorithm);
    if (type)
        settings_check(settings, type->settings, NULL, algorithm, "earlyStopping.algorithmSettings", faults);
    else
        faults_error(faults, "earlyStopping.algorithmName", "there is no early-stopping algorithm %s", algorithm);
}
