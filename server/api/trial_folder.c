// Where a trial's files go, for an outside worker that shares the service's disk and so need not upload them.
#include "base/file.h"
#include "server/api/routes.h"

bool handle_trial_folder(Request *request, Error *error) {
    TrialPlace place = {0};
    if (!views_place(request->api->views, &place, request->namespace, request->name, 0, error))
        return false;
    bool ok = file_make_folders(place.trial_folder, error) &&
              reply_result(request, json_pack("{s:o}", "path", doc_string(place.trial_folder)));
    trial_place_free(&place);
    return ok;
}
