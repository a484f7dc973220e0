// The processor that the calling thread runs on.
#pragma once

// Unlike glibc 2.28's sched_getcpu, it may be called from the preinit array, before the C library has started.
unsigned cpu_current(void);
