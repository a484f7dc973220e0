// Each dimension takes the next primitive polynomial over GF(2). Any odd starting numbers then give a Sobol sequence;
// of several, we keep those that best fill the planes shared with the dimensions before. Scrambling is Owen's.
#include "algorithms/sobol.h"

#include "algorithms/rng.h"
#include "base/memory.h"

enum { BITS = 32, CANDIDATES = 12, JUDGED_BITS = 8 };
// Past the first dimensions, fewer planes are judged, to save time.
enum { FIRST_DIMENSIONS = 64, FIRST_NEIGHBOURS = 12, LATER_NEIGHBOURS = 1 };

typedef struct {
    uint32_t at[BITS];
} Directions;

struct Sobol {
    size_t dimensions;
    uint64_t seed;
    Directions directions[];
};

static int degree_of(uint32_t polynomial) {
    return BITS - 1 - __builtin_clz(polynomial);
}

// Primitive means that the powers of x run through every remainder but 0.
static uint32_t next_primitive(uint32_t polynomial) {
    for (;;) {
        polynomial += 2;
        uint32_t top = 1U << degree_of(polynomial), power = 1, period = 0;
        do {
            power <<= 1;
            power ^= power & top ? polynomial : 0;
            period++;
        } while (power != 1);
        if (period == top - 1)
            return polynomial;
    }
}

static Directions draw_directions(uint32_t polynomial, Rng *rng) {
    Directions directions;
    int degree = degree_of(polynomial);
    for (int bit = 0; bit < BITS; bit++) {
        if (bit < degree) {
            directions.at[bit] = ((uint32_t)rng_bits(rng) | 1) << (BITS - 1 - bit);
            continue;
        }
        directions.at[bit] = directions.at[bit - degree] >> degree;
        for (int back = 1; back <= degree; back++)
            if (polynomial >> (degree - back) & 1)
                directions.at[bit] ^= directions.at[bit - back];
    }
    return directions;
}

// How many of the first 2^bits points share a box, when the plane is cut into 2^across by 2^(bits - across) of them.
static unsigned crowding(const Directions *a, const Directions *b, int bits, int across) {
    uint32_t basis[JUDGED_BITS] = {0};
    unsigned sharing = 1;
    for (int i = 0; i < bits; i++) {
        uint32_t box = a->at[i] >> (BITS - across) << (bits - across) | b->at[i] >> (BITS - bits + across);
        while (box && basis[degree_of(box)])
            box ^= basis[degree_of(box)];
        if (box)
            basis[degree_of(box)] = box;
        else
            sharing *= 2;
    }
    return sharing;
}

static unsigned unevenness(const Sobol *sobol, size_t dimension, const Directions *candidate) {
    unsigned total = 0;
    size_t neighbours = dimension < FIRST_DIMENSIONS ? FIRST_NEIGHBOURS : LATER_NEIGHBOURS;
    for (size_t other = dimension > neighbours ? dimension - neighbours : 0; other < dimension; other++)
        for (int bits = 4; bits <= JUDGED_BITS; bits += 2)
            for (int across = 1; across < bits; across++) {
                unsigned sharing = crowding(&sobol->directions[other], candidate, bits, across);
                total += sharing * sharing;
            }
    return total;
}

Sobol *sobol_new(size_t dimensions, uint64_t seed) {
    Sobol *sobol = memory_new(1, sizeof(Sobol) + (dimensions + 1) * sizeof(Directions));
    sobol->dimensions = dimensions;
    sobol->seed = seed;
    for (int bit = 0; bit < BITS; bit++)
        sobol->directions[0].at[bit] = 1U << (BITS - 1 - bit);
    uint32_t polynomial = 1;
    for (size_t dimension = 1; dimension < dimensions; dimension++) {
        polynomial = next_primitive(polynomial);
        Rng rng = rng_stream(0, dimension);
        unsigned least = UINT32_MAX;
        for (int i = 0; i < CANDIDATES; i++) {
            Directions candidate = draw_directions(polynomial, &rng);
            unsigned score = unevenness(sobol, dimension, &candidate);
            if (score < least) {
                least = score;
                sobol->directions[dimension] = candidate;
            }
        }
    }
    return sobol;
}

// Flips each bit or not, as a hash of the bits above it says.
static uint32_t scramble(uint32_t value, uint64_t key) {
    uint64_t marked = (uint64_t)1 << BITS | value;
    for (int bit = 0; bit < BITS; bit++)
        value ^= (uint32_t)(hash_mix(key ^ marked >> (bit + 1)) & 1) << bit;
    return value;
}

void sobol_point(const Sobol *sobol, uint32_t index, double *unit) {
    Rng keys = rng_stream(sobol->seed, UINT64_MAX);
    for (size_t dimension = 0; dimension < sobol->dimensions; dimension++) {
        uint32_t value = 0;
        for (uint32_t rest = index; rest; rest &= rest - 1)
            value ^= sobol->directions[dimension].at[__builtin_ctz(rest)];
        unit[dimension] = (scramble(value, rng_bits(&keys)) + 0.5) * 0x1p-32;
    }
}
