#include "server/cli/hosting.h"

#include <signal.h>
#include <sys/resource.h>

Service *hosting_start(const ServiceOptions *options, Error *error) {
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        // Trials inherit the limit, and some programs loop over all of it.
        const rlim_t enough = 1 << 20;
        descriptors.rlim_cur = descriptors.rlim_max < enough ? descriptors.rlim_max : enough;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    sigset_t handled, before;
    sigemptyset(&handled);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &handled, &before);
    Service *service = service_start(options, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return service;
}
