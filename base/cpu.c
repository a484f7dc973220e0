#include "base/cpu.h"

#include <sys/syscall.h>
#include <unistd.h>

unsigned cpu_current(void) {
    unsigned processor = 0;
    syscall(SYS_getcpu, &processor, NULL, NULL);
    return processor;
}
