/* The timing of the Blackwell chips for data centres. docs/sass.md says where the figures come from. */
#include "sass/timing.h"

const struct timing sm_100_timing = {
#define D(cycles) cycles
#include "sass/timing_sm_100.def"
#undef D
};

/* Its few units for doubles are waited for with scoreboards alone, as on sm_120, and so are those for integer products.
 */
const struct timing sm_103_timing = {
    .waited_units = 1 << F64,
    .waits_for_integer_products = true,
#define D(cycles) 1
#include "sass/timing_sm_100.def"
#undef D
};
