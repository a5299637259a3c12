/* Whether code needs a stack. A context without such kernels reserves no local memory, which saves hundreds of MiB.
 *
 * A cubin's own figures cannot tell: ptxas 13 records a stack of 0 bytes for a kernel that recurses or calls alloca.
 * The instructions can. Every kernel loads the stack pointer, R1, from bank 0; only one that takes space computes it.
 */
#include "libcuda/module/module.h"

#include <string.h>

/* The same from sm_70 on. */
enum {
    INSTRUCTION_BYTES = 16,
    OPERATION_MASK = 0x1ff, /* the three bits above it choose the kinds of operand */
    DESTINATION_SHIFT = 16,
    STACK_POINTER = 1,
    OPERATION_IADD3 = 0x010,
    OPERATION_LEA = 0x011,
    OPERATION_LOP3 = 0x012,
    OPERATION_IMAD = 0x024,
    OPERATION_VIADD = 0x036,
    OPERATION_MOV = 0x002,
    OPERATION_STL = 0x187,
};

bool code_moves_stack_pointer(const struct cubin_section *section)
{
    bool is_kernel = section->kernel != CUBIN_NONE; /* its first instruction is the load, in whatever form */
    for (uint64_t at = INSTRUCTION_BYTES * is_kernel; section->data && at + INSTRUCTION_BYTES <= section->size;
         at += INSTRUCTION_BYTES) {
        uint32_t word;
        memcpy(&word, (const char *)section->data + at, sizeof word);
        switch (word & OPERATION_MASK) {
        case OPERATION_STL: return true;
        case OPERATION_MOV:
        case OPERATION_IADD3:
        case OPERATION_LEA:
        case OPERATION_LOP3:
        case OPERATION_IMAD:
        case OPERATION_VIADD:
            if ((uint8_t)(word >> DESTINATION_SHIFT) == STACK_POINTER)
                return true;
            break;
        default: break;
        }
    }
    return false;
}
