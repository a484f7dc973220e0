#include "algorithms/where/where.h"
#include "server/spec/parameters.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static Space make_space(void) {
    json_auto_t *parameters = json_pack(
        "[{ss ss s{ssss}} {ss ss s{ssss}} {ss ss s{s[ssss]}}]", "name", "a", "parameterType", "int", "feasibleSpace",
        "min", "0", "max", "9", "name", "b-c", "parameterType", "double", "feasibleSpace", "min", "-1", "max", "1",
        "name", "kind", "parameterType", "categorical", "feasibleSpace", "list", "x", "2", "true", "");
    return parameters_load(parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    AUTO_FAULTS Faults faults = {0};
    Space space = make_space();
    where_add(&space, text, "where", &faults);
    require(faults.errors <= 1, "parsing ends at the first error");
    for (int i = 0; i < 12; i++) {
        double point[] = {i % 3, (i - 4) / 10.0, i % 4};
        bool broken = where_broken(space.where, point);
        require(!broken || !faults.errors, "a faulty condition is left out");
        point[i % 3] = NAN;
        require(broken || !where_broken(space.where, point), "an inactive parameter breaks nothing");
    }
    space_free(&space);
    return 0;
}
