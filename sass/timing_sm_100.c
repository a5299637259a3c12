/* The timing of the Blackwell chips for data centres. docs/sass.md says where the figures come from. */
#include "sass/timing.h"

const struct timing sm_100_timing = {
#define D(cycles) cycles
#define EACH(sm_100, sm_103) sm_100
#include "sass/timing_sm_100.def"
#undef D
#undef EACH
};

/* Its few units for doubles are waited for with scoreboards alone, as on sm_120, and so are those for integer products.
 */
const struct timing sm_103_timing = {
    .waited_units = 1 << F64,
    .waits_for_integer_products = true,
#define D(cycles) 1
#define EACH(sm_100, sm_103) sm_103
#include "sass/timing_sm_100.def"
#undef D
#undef EACH
};
