#include "server/spec/where.h"

#include "algorithms/cube.h"
#include "algorithms/where/where.h"
#include "base/text.h"
#include "server/spec/parameters.h"

enum { MOST_CONDITIONS = 256 };

void where_load(Space *space, const json_t *list, Faults *faults) {
    for (size_t i = 0; i < json_array_size(list) && i < MOST_CONDITIONS; i++) {
        AUTO_FREE char *field = text_format("spec.where[%zu]", i);
        if (json_is_string(json_array_get(list, i)))
            where_add(space, json_string_value(json_array_get(list, i)), field, faults);
    }
}

static void check_some_point(const Space *space, Faults *faults) {
    Cube cube = cube_make(space);
    AUTO_FREE double *point = NEW_ARRAY(double, space->count);
    Rng rng = rng_stream(0, 0);
    if (!cube_sample(&cube, &rng, point)) {
        Walk walk = cube_first(&cube, point);
        if (walk == WALK_ENDED)
            faults_error(faults, "spec.where", "no point of the space meets these conditions");
        if (walk == WALK_LOST)
            faults_error(faults, "spec.where",
                         "no point meets these conditions among %zu drawn at random; narrow the ranges, or compute "
                         "one parameter from the others in the training code",
                         cube.most_draws);
    }
    cube_free(&cube);
}

void where_check(const json_t *list, const json_t *parameters, Faults *faults) {
    if (json_array_size(list) > MOST_CONDITIONS) {
        faults_error(faults, "spec.where", "has %zu entries, more than the limit of %d", json_array_size(list),
                     MOST_CONDITIONS);
        return;
    }
    Space space = parameters_load(parameters);
    size_t errors = faults->errors;
    where_load(&space, list, faults);
    if (space.where && faults->errors == errors)
        check_some_point(&space, faults);
    space_free(&space);
}
