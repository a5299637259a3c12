/* A libFuzzer target: any text gives a cubin that can be read, or a refusal that blames the text. */
#include "image/cubin.h"
#include "jit/jit.h"
#include "tests/support/fuzz.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds, const char *log)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", log ?: "there is no log");
    abort();
}

/* The size of the text picks the options, and the first GPU to try. */
static enum jit_status compile(const struct jit_source *source, struct jit_result *result)
{
    enum { FEW_REGISTERS = 24 };
    static const struct jit_options choices[] = {
        {0}, {.serialize = true}, {.max_registers = FEW_REGISTERS}, {.unoptimized = true, .export_functions = true}};
    struct jit_options options = choices[source->bytes % COUNT_OF(choices)];
    for (unsigned tries = 1;; tries++) {
        options.architecture = target_table[(source->bytes + tries) % TARGET_COUNT].architecture;
        enum jit_status status = jit_compile(source, 1, &options, result);
        if (status != JIT_WRONG_TARGET || tries == TARGET_COUNT)
            return status;
        jit_result_free(result);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct jit_result result;
    if (compile(&(struct jit_source){NULL, (const char *)bytes, size}, &result) == JIT_SUCCESS) {
        struct cubin cubin;
        struct image_error error;
        require(cubin_read(result.cubin, result.cubin_bytes, &cubin, &error), error.text);
        cubin_free(&cubin);
    } else {
        require(result.error_log, NULL);
    }
    /* After a success the log tells of the kernels that were left out. */
    static const char *const own_faults[] = {"internal error", "cannot be encoded"};
    for (size_t i = 0; result.error_log && i < COUNT_OF(own_faults); i++)
        require(!strstr(result.error_log, own_faults[i]) || memmem(bytes, size, own_faults[i], strlen(own_faults[i])),
                result.error_log);
    jit_result_free(&result);
    return 0;
}

struct span {
    size_t start, size;
};

static bool is_in_line(uint8_t byte)
{
    return byte != '\n';
}

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '$' || byte == ':';
}

/* A random run of such bytes, with the byte before it. */
static struct span pick(const uint8_t *bytes, size_t size, bool (*belongs)(uint8_t), unsigned *seed)
{
    size_t start = rand_r(seed) % size, end = start + 1;
    while (start && belongs(bytes[start]))
        start--;
    while (end < size && belongs(bytes[end]))
        end++;
    return (struct span){start, end - start};
}

/* Few changes of bytes leave valid PTX, so most changes copy a line, drop one, or put a word in place of its like. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    enum { CHANGE_BYTES, COPY_LINE, DROP_LINE, REPLACE_WORD, KINDS, TRIES = 50, LONGEST_PIECE = 512 };
    unsigned kind = rand_r(&seed) % KINDS;
    for (unsigned tries = 0; size && kind != CHANGE_BYTES && tries < TRIES; tries++) {
        bool (*belongs)(uint8_t) = kind == REPLACE_WORD ? is_in_word : is_in_line;
        struct span from = pick(bytes, size, belongs, &seed), to = pick(bytes, size, belongs, &seed);
        if (bytes[from.start] != bytes[to.start] || from.size == 1 || to.size == 1)
            continue;
        from.size = kind == DROP_LINE ? 0 : from.size;
        to.size = kind == COPY_LINE ? 0 : to.size;
        uint8_t piece[LONGEST_PIECE];
        if (from.size > sizeof piece || size - to.size + from.size > room)
            continue;
        memcpy(piece, bytes + from.start, from.size);
        memmove(bytes + to.start + from.size, bytes + to.start + to.size, size - to.start - to.size);
        memcpy(bytes + to.start, piece, from.size);
        return size - to.size + from.size;
    }
    return LLVMFuzzerMutate(bytes, size, room);
}
