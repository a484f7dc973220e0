// The service's configuration. Immutable once loaded, so threads share it.
#pragma once

#include "base/faults.h"
#include "base/json.h"
#include "base/log.h"

typedef struct {
    DocLimits document;
    size_t parameters, list_entries, parallel_trials;
    size_t log_line_bytes, log_bytes;
} Limits;

typedef struct {
    char *data_folder;       // absolute
    char *trials_folder;     // absolute
    char *listen;            // HOST:PORT, or NULL for the command's default
    bool allow_insecure;     // plain HTTP beyond loopback
    bool tls;                // the file has a `tls` section
    char *certificate, *key; // absolute; both NULL for a certificate made on first use
    char *public_url;        // how trials on other machines reach the service, or NULL
    char *default_runner;
    size_t max_running_trials; // on this host, over all experiments
    char **gpus;               // ids, NULL-terminated; NULL if the configuration names none
    size_t keep_best_trials;   // only their files are kept; 0 keeps all
    int stop_grace_seconds;    // between TERM and KILL, unless the job says
    LogLevel log_level;        // these two are for log_configure
    bool log_json;
    Limits limits;
    // The whole file, checked, with defaults. Sections that one module alone needs, such as `slurm`, are read from
    // here.
    json_t *document;
} Config;

// `path` may be NULL for the defaults. NULL if there are faults, whose lines are those of the file.
Config *config_load(const char *path, const char *data_folder, Faults *faults);
void config_free(Config *config);
void config_free_indirect(Config **config);
#define AUTO_CONFIG __attribute__((cleanup(config_free_indirect)))
