#include "server/views/folders.h"

#include <string.h>

#include "base/text.h"

bool folder_is_in_data(const Config *config) {
    AUTO_FREE char *inside = text_format("%s/", config->data_folder);
    return text_starts_with(config->trials_folder, inside);
}

char *folder_to_store(const Config *config, const ExperimentRow *row) {
    const char *root = config->trials_folder + (folder_is_in_data(config) ? strlen(config->data_folder) + 1 : 0);
    return text_format("%s/%s/%s.%.8s", root, row->namespace, row->name, row->uid);
}

char *folder_of_experiment(const Config *config, const ExperimentRow *row) {
    return *row->folder == '/' ? text_copy(row->folder) : text_format("%s/%s", config->data_folder, row->folder);
}

char *folder_of_trial(const char *experiment_folder, const char *trial) {
    return text_format("%s/%s", experiment_folder, trial);
}

char *folder_of_attempt(const char *experiment_folder, const char *trial, int64_t attempt) {
    return text_format("%s/attempts/%s/%lld", experiment_folder, trial, (long long)attempt);
}

char *folder_of_cache(const Config *config) {
    return text_format("%s/.cache", config->trials_folder);
}
