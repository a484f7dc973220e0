// What this release can do, from the registries, so that no client keeps a list of its own.
#include "algorithms/search.h"
#include "server/api/routes.h"
#include "server/collectors/collector.h"
#include "server/runners/runner.h"

static json_t *list_of(const char *const *names) {
    json_t *list = json_array();
    for (; *names; names++)
        json_array_append_new(list, json_string(*names));
    return list;
}

bool handle_capabilities(Request *request, Error *error) {
    AUTO_FREE const char **runners = runner_names();
    json_t *collectors = json_array(), *sources = json_object(), *handing_out = json_array();
    for (const CollectorType *const *type = collector_types(); *type; type++) {
        json_array_append_new(collectors, json_string((*type)->name));
        json_object_set_new(sources, (*type)->name, list_of((*type)->sources));
    }
    for (const RunnerType *const *type = runner_types(); *type; type++)
        if ((*type)->hands_out)
            json_array_append_new(handing_out, json_string((*type)->name));
    return reply_result(request,
                        json_pack("{so so so so so so}", "algorithms", list_of(search_algorithms()), "earlyStopping",
                                  list_of(stopper_algorithms()), "collectors", collectors, "collectorSources", sources,
                                  "runners", list_of(runners), "workerRunners", handing_out));
}
