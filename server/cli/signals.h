// SIGINT and SIGTERM as input, for the commands that may hold a service.
#pragma once

// Catches both from now on, and ignores SIGPIPE. Returns a descriptor that is readable while one is waiting.
int signals_catch(void);
// The next signal that was caught, or 0.
int signals_take(void);
