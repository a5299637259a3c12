/* Puts the body of a function in place of a call, before SSA form is built. */
#pragma once

#include "jit/ir.h"

/* False, with nothing changed, if the arguments or results do not match the callee's. What followed the call is then in
 * a new block. */
bool inline_call(struct ir_function *caller, struct ir_instruction *call, const struct ir_function *callee);
