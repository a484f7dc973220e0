// What `get` shows of each kind of object.
#pragma once

#include "server/cli/objects.h"

typedef struct {
    bool wide;       // exact numbers, and each object's message
    bool namespaces; // a column for them
    // If the objects are the trials of one experiment, that one: its metrics and parameters get a column each.
    const json_t *experiment;
} Listing;

// A new array of [heading, text] pairs, with the same headings for any object of a kind. Unless `timed`, what
// changes with the clock alone is left out.
json_t *listing_row(const Listing *listing, const json_t *object, bool timed);
