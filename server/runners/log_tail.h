// The end of a log, for messages. Reads the file, so it is not for the controller's thread.
#pragma once

#include <stddef.h>

// The last lines of logs/LOG.log in the attempt's folder, within both limits and without the closing line end, for the
// caller to free. NULL if there are none. The bytes are the job's, so they need not be UTF-8.
char *log_tail(const char *attempt_folder, const char *log, size_t most_bytes, int most_lines);
// For RunReport.log_tail.
char *log_tail_for_report(const char *attempt_folder, const char *log);
