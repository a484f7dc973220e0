#include "server/spec/placement.h"

#include "algorithms/overhang.h"
#include "base/number.h"
#include "server/spec/parameters.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"

Placement placement_make(const ExperimentSpec *spec) {
    return (Placement){spec, cube_make(&spec->space), .point = NEW_ARRAY(double, spec->space.count),
                       .overhang = NEW_ARRAY(double, spec->space.count),
                       .as_given = search_capabilities(spec->problem.algorithm) & SAMPLER_FIXED_PLAN};
}

void placement_free(Placement *placement) {
    cube_free(&placement->cube);
    free(placement->point);
    free(placement->overhang);
}

static uint64_t hash_text(const char *text) {
    return hash_bytes(text, strlen(text));
}

// Does not depend on the order of the names.
static uint64_t hash_values(const json_t *values, const Placement *skipping_active) {
    uint64_t sum = 0;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)values, name, value) {
        ptrdiff_t index = skipping_active ? space_find(&skipping_active->spec->space, name) : -1;
        if (index < 0 || isnan(skipping_active->point[index]))
            sum += hash_mix(hash_text(name) + hash_mix(hash_text(json_string_value(value) ?: "")));
    }
    return sum;
}

static void blame(Placement *placement, Placing placing, size_t index) {
    if (placing > placement->placing) {
        placement->placing = placing;
        placement->culprit = index;
    }
}

static void place_value(Placement *placement, size_t index, const char *text, const json_t *values) {
    const Axis *axis = &placement->cube.axes[index];
    Error unused;
    double number;
    if (placement->as_given && !axis->parameter->choices
            ? number_parse(text, &placement->point[index])
            : parameter_read(axis->parameter, text, &placement->point[index], &unused)) {
        placement->key = hash_mix(placement->key ^ hash_bytes(&(double){placement->point[index] + 0.0}, sizeof number));
        return;
    }
    if (!axis->categorical && !(number_parse(text, &number) && isfinite(number))) {
        blame(placement, PLACED_NOWHERE, index);
        return;
    }
    Stray stray = axis->categorical ? stray_category(axis, hash_text(text), hash_values(values, NULL))
                                    : stray_number(axis, number);
    placement->point[index] = stray.nearest;
    placement->overhang[index] = stray.overhang;
    placement->key = hash_mix(placement->key ^ hash_text(text));
    blame(placement, PLACED_OUTSIDE, index);
}

Placing placement_find(Placement *placement, const json_t *values) {
    const Cube *cube = &placement->cube;
    placement->placing = PLACED_INSIDE;
    placement->key = 0;
    size_t used = 0;
    for (size_t i = 0; i < cube->count; i++) {
        placement->point[i] = NAN;
        placement->overhang[i] = 0;
    }
    for (size_t rank = 0; rank < cube->count && placement->placing != PLACED_NOWHERE; rank++) {
        size_t index = cube->order[rank];
        const Parameter *parameter = cube->axes[index].parameter;
        placement->key = hash_mix(placement->key + 1);
        if (parameter_unmet_condition(parameter, placement->point))
            continue;
        const json_t *own = json_object_get(values, parameter->name);
        const char *text = json_string_value(own ?: json_object_get(placement->spec->defaults, parameter->name));
        used += own != NULL;
        if (text)
            place_value(placement, index, text, values);
        else if (parameter->when_count && placement->placing == PLACED_OUTSIDE) // active only at the nearest point
            placement->point[index] = axis_decode(&cube->axes[index], 0.5);
        else
            blame(placement, PLACED_NOWHERE, index);
    }
    if (placement->placing != PLACED_NOWHERE && used < json_object_size(values)) {
        placement->key += hash_values(values, placement);
        blame(placement, PLACED_OUTSIDE, SIZE_MAX);
    }
    if (placement->placing == PLACED_INSIDE && !placement->as_given && !cube_allows(cube, placement->point))
        blame(placement, PLACED_OUTSIDE, SIZE_MAX);
    return placement->placing;
}

json_t *placement_own_values(const Placement *placement, const json_t *values) {
    json_t *own = json_object();
    for (size_t i = 0; i < placement->cube.count; i++) {
        const char *name = placement->cube.axes[i].parameter->name;
        json_object_set(own, name, json_object_get(values, name));
    }
    return own;
}

json_t *placement_runnable(Placement *placement, const json_t *values) {
    json_auto_t *own = placement_own_values(placement, values);
    return placement_find(placement, own) == PLACED_INSIDE ? stored_point_make(placement->spec, placement->point)
                                                           : NULL;
}

// The scalars among `values`, as text.
static json_t *as_texts(const json_t *values) {
    json_t *texts = json_object(), *value;
    const char *name;
    json_object_foreach ((json_t *)values, name, value) {
        AUTO_FREE char *text = doc_scalar_text(value);
        json_object_set_new(texts, name, doc_string(text));
    }
    return texts;
}

// Gives `completed` the nearest allowed value for each default that applies, and `outside` those that differ from it.
static void fill_defaults(Placement *placement, json_t *completed, json_t *outside) {
    const ExperimentSpec *spec = placement->spec;
    json_auto_t *texts = as_texts(completed);
    placement_find(placement, texts);
    for (size_t i = 0; i < spec->space.count; i++) {
        const Parameter *parameter = &spec->space.parameters[i];
        json_t *given = json_object_get(completed, parameter->name),
               *otherwise = json_object_get(spec->defaults, parameter->name);
        if ((given && !json_is_null(given)) || !otherwise || isnan(placement->point[i]))
            continue;
        AUTO_FREE char *nearest = parameter_text(parameter, placement->point[i]);
        json_object_set_new(completed, parameter->name, json_string(nearest));
        if (placement->overhang[i] != 0)
            json_object_set_new(outside, parameter->name, json_copy(otherwise));
    }
}

json_t *placement_read(Placement *placement, const json_t *values, Error *error) {
    const ExperimentSpec *spec = placement->spec;
    json_auto_t *completed = json_copy((json_t *)values), *outside = json_object();
    if (json_object_size(spec->defaults) && json_is_object(values))
        fill_defaults(placement, completed, outside);
    if (!point_read(spec, completed, placement->point, error))
        return NULL;
    json_t *stored = stored_point_make(spec, placement->point);
    json_object_update(stored, outside);
    placement->placing = json_object_size(outside) ? PLACED_OUTSIDE : PLACED_INSIDE;
    return stored;
}

json_t *placement_with_defaults(Placement *placement, const json_t *values) {
    json_t *completed = json_copy((json_t *)values);
    json_auto_t *outside = json_object();
    if (json_object_size(placement->spec->defaults))
        fill_defaults(placement, completed, outside);
    json_object_update(completed, outside);
    return completed;
}
