#include "algorithms/numerics.h"

#include <cblas.h>
#include <gsl/gsl_errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "base/cpu.h"

// As it loads, OpenBLAS starts a thread for each processor that the process may use, and they spin for a while. So the
// process is held to one processor until the libraries have loaded. OPENBLAS_NUM_THREADS would reach the trials too.
static cpu_set_t allowed;
static bool narrowed;

static void narrow_processors(void) {
    cpu_set_t one = {0};
    CPU_SET(cpu_current(), &one);
    narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
}

__attribute__((used, section(".preinit_array"))) static void (*const before_libraries)(void) = narrow_processors;

__attribute__((constructor)) static void restore_processors(void) {
    if (narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static void prepare(void) {
    gsl_set_error_handler_off();
    openblas_set_num_threads(1);
}

void numerics_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
}
