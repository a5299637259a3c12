/* The text of DOORBELL_DEBUG=push. */
#include "kmd-interface/push_print.h"
#include "tests/support/check.h"
#include "util/macros.h"

#include <stdlib.h>

int main(void)
{
    struct qmd qmd = {0};
    qmd_set(&qmd, QMD_PROGRAM_ADDRESS, 0x7f1234567800);
    qmd_set(&qmd, qmd_element(QMD_RELEASE_PAYLOAD, 2), UINT64_MAX);
    CHECK(qmd.words[38] == 0x34567800 && qmd.words[39] == 0x7f12 && qmd.words[30] == UINT32_MAX &&
          qmd.words[31] == UINT32_MAX);

    uint32_t words[9 + QMD_WORDS] = {
        method_header(HEADER_INCREMENT, SUBCHANNEL_COPY, COPY_PITCH_IN, 2),
        1,
        2,
        method_header(HEADER_IMMEDIATE, SUBCHANNEL_COMPUTE, HOST_SEM_EXECUTE, SEM_ACQUIRE_CIRCULAR),
        method_header(HEADER_INCREMENT_ONCE, SUBCHANNEL_COMPUTE, COMPUTE_LAUNCH_DMA, 3),
        0x41,
        5,
        6,
        method_header(HEADER_INCREMENT, SUBCHANNEL_COMPUTE, COMPUTE_LOAD_INLINE_QMD_DATA, QMD_WORDS),
    };
    memcpy(&words[9], &qmd, sizeof qmd);

    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    push_print(out, words, COUNT_OF(words));
    push_print(out, words, 2); /* cut short */
    fclose(out);
    CHECK_CONTAINS(text,
                   "copy    PITCH_IN 0x1\n"
                   "copy    PITCH_OUT 0x2\n"
                   "host    SEM_EXECUTE 0x3 OPERATION=0x3\n"
                   "compute LAUNCH_DMA 0x41 PITCH=0x1 NO_SYSMEMBAR=0x1\n"
                   "compute LOAD_INLINE_DATA 0x5 0x6\n"
                   "compute LOAD_INLINE_QMD_DATA RELEASE_PAYLOAD[2]=0xffffffffffffffff PROGRAM_ADDRESS=0x7f1234567800\n"
                   "copy    PITCH_IN 0x1\n");
    free(text);
    return check_summary();
}
