#include "kmd-interface/qmd4/descriptor.h"

enum { VERSION_MAJOR_SHIFT = 4, OLDEST_VERSION = 1 };

const struct qmd_operations qmd4_operations = {
    .version = QMD_VERSION_MAJOR << VERSION_MAJOR_SHIFT,
    .oldest_version = OLDEST_VERSION,
    .bank = &QMD4_BANK,
    .prepare_kernel = qmd4_prepare_kernel,
    .push_grid = qmd4_push_grid,
    .push_timed_grid = qmd4_push_timed_grid,
    .push_network = qmd4_push_network,
    .store_node = qmd4_store_node,
};
