/* All that a pass usually needs. */
#pragma once

#include "jit/passes/compilation.h"
#include "jit/passes/conventions.h"
#include "jit/passes/edit.h"
#include "jit/passes/list.h"
#include "jit/passes/operands.h"
#include "jit/passes/walks.h"
