// Comparing trials on several objectives. Pure functions. `losses` holds `count` rows of `width` finite numbers, lower
// being better.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether `a` is nowhere worse than `b`, and somewhere better.
bool pareto_dominates(const double *a, const double *b, size_t width);
// Numbers each row's front: 0 if no row dominates it, 1 if only rows of front 0 do, and so on.
// Takes O(count log count) for two objectives, and at worst O(count²) for more.
void pareto_fronts(const double *losses, size_t count, size_t width, size_t *fronts);
// Fills `order` with the rows' numbers, best first: by front, and within a front the least crowded first.
void pareto_order(const double *losses, size_t count, size_t width, size_t *order);
