/* Whether code needs a stack. A context without such kernels reserves no local memory, which saves hundreds of MiB.
 *
 * A cubin's own figures cannot tell: ptxas 13 records a stack of 0 bytes for a kernel that recurses or calls alloca.
 * The instructions can. Every kernel loads the stack pointer, R1, from bank 0; only one that takes space computes it.
 */
#include "libcuda/module/module.h"
#include "sass/sass.h"

bool code_moves_stack_pointer(const struct module *module, const struct cubin_section *section)
{
    size_t first = section->kernel != CUBIN_NONE; /* a kernel's first instruction is the load, in whatever form */
    size_t count = section->data ? section->size / SASS_INSTRUCTION_BYTES : 0;
    return count > first &&
           sass_uses_stack(module->context->device->gpu->target,
                           (const char *)section->data + first * SASS_INSTRUCTION_BYTES, count - first);
}
