#include "server/spec/prepare.h"

#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

bool trial_prepare(const Run *run, const TrialLaunch *launch, const char *parent_checkpoint, Error *error) {
    AUTO_FREE char *metrics_path = text_copy(launch->metrics_path);
    AUTO_FREE char *logs = text_format("%s/logs", run->attempt_folder);
    AUTO_FREE char *all_attempts = text_copy(run->attempt_folder);
    if (!file_make_folders(run->trial_folder, error) ||
        (launch->checkpoint_folder && !file_make_folders(launch->checkpoint_folder, error)))
        return false;
    // A path outside the trial's folder is the user's, who may well make its folder in the job.
    bool is_folder = text_equal(doc_text(run->collector, "source.fileSystemPath.kind"), "Directory");
    if (metrics_path && !file_make_folders(is_folder ? metrics_path : dirname(metrics_path), error) &&
        !launch->exclusive)
        return false;
    // The attempts' folder is made last, so it tells that the copy is whole and that a job may have written on top.
    if (parent_checkpoint && access(dirname(all_attempts), F_OK) != 0 && access(parent_checkpoint, F_OK) == 0 &&
        !file_copy_tree(parent_checkpoint, launch->checkpoint_folder, error))
        return false;
    return file_make_folders(logs, error);
}
