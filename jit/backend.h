/* From the intermediate form to a cubin, in three steps. Each leaves by the jump buffer of the arena that it works in
 * when memory runs out. */
#pragma once

#include "jit/ir.h"

/* Once all functions are built: inlines, and sets each function's `is_needed`, `is_private_leaf` and `register_limit`.
 * It points the functions' arenas at the jump buffer of the module's. */
void ir_prepare_module(struct ir_module *module);

/* Compiles one needed function, on any thread. All private leaves must be done before any other function starts.
 * `scratch` is the thread's own, with the same jump buffer as the function's arena. It jumps with IR_FAILED, and the
 * reason in the function's `error`, if the code cannot be made. Afterwards only `code` and `listing` are left. */
void ir_compile_function(struct ir_function *function, struct arena *scratch);

/* Also completes each kernel's `kernel`, with its registers and stack. Release the image with free(). */
MUST_CHECK bool ir_write_cubin(struct ir_module *module, void **image, size_t *size, struct image_error *error);
