/* Prints a file of raw instructions, one to a line. A line that starts with `!` reports a word that does not decode,
 * or that encodes to other bits. */
#include "sass/sass.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const struct target *target = argc > 1 ? target_find(strtoul(argv[1], NULL, 0)) : NULL;
    if (!target)
        return fputs("usage: disassemble ARCHITECTURE <WORDS\n", stderr), EXIT_FAILURE;
    struct sass_word word, again;
    for (uint64_t address = 0; fread(&word, sizeof word, 1, stdin) == 1; address += sizeof word) {
        struct sass_instruction instruction;
        struct sass_error error;
        char text[SASS_TEXT_BYTES];
        if (!sass_decode(target, word, &instruction, &error) || !sass_encode(target, &instruction, &again, &error))
            printf("! %s\n", error.text);
        else if (again.low != word.low || again.high != word.high)
            printf("! encoding changes the bits 0x%016" PRIx64 "%016" PRIx64 "\n", again.high ^ word.high,
                   again.low ^ word.low);
        else
            puts(sass_print(target, &instruction, address, text));
    }
    return 0;
}
