/* Whether code needs a stack. A context without such kernels reserves no local memory, which saves hundreds of MiB.
 *
 * A cubin's own figures cannot tell: ptxas 13 records a stack of 0 bytes for a kernel that recurses or calls alloca.
 * The instructions can. A kernel that takes space loads the stack pointer, R1, from bank 0 and then computes with it.
 * Others from ptxas only load it, and others from the JIT keep values in R1 without the load.
 */
#include "libcuda/module/module.h"
#include "sass/sass.h"

bool code_moves_stack_pointer(const struct module *module, const struct cubin_section *section)
{
    return section->data && sass_uses_stack(module->context->device->gpu->target, section->data,
                                            section->size / SASS_INSTRUCTION_BYTES, section->kernel != CUBIN_NONE);
}
