// Puts scripts/katib_site.py before whatever else the processes' Pythons would find.
#include "base/text.h"
#include "trialgen/building.h"
#include "trialgen/render.h"

static const char SITE_SCRIPT[] = {
#include "scripts/katib_site.py.inc"
};

void render_adapt_katib_sdk(Plan *plan, const char *inherited_path) {
    free(plan_add_file(plan, "sitecustomize.py", SITE_SCRIPT));
    Marker folder = plan_marker(MARK_FILES, 0);
    array_each (replica, &plan->replicas)
        array_each (process, &replica->containers) {
            bool has_own = false;
            array_each (variable, &process->environment)
                has_own |= text_equal(variable->name, "PYTHONPATH") && !variable->optional;
            const char *rest = has_own ? "$(PYTHONPATH)" : inherited_path ?: "";
            process_set(process, "PYTHONPATH", "%s%s%s", folder.text, *rest ? ":" : "", rest);
            process->environment.items[process->environment.count - 1].expands = has_own;
        }
}
