/* Makes a failing program smaller. */
#pragma once

#include "tests/libcuda/order/program.h"

void reduce(struct program *program, bool (*fails)(const struct program *));
