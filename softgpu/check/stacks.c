/* Stacks of the host: who allocated, freed or launched. */
#include "softgpu/check/process.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <search.h>
#include <string.h>

enum { CAPTURED_FRAMES = 32, PRINTED_FRAMES = 8 };

struct stack {
    int count;
    void *frames[CAPTURED_FRAMES];
};

static int compare_stacks(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct stack));
}

const struct stack *stack_capture(void)
{
    static void *known;
    struct stack stack;
    memset(&stack, 0, sizeof stack);
    stack.count = backtrace(stack.frames, CAPTURED_FRAMES);
    check_lock();
    struct stack **found = tfind(&stack, &known, compare_stacks);
    if (!found)
        found = tsearch(memcpy(check_allocate(sizeof stack), &stack, sizeof stack), &known, compare_stacks);
    check_require_memory(found);
    const struct stack *kept = *found;
    check_unlock();
    return kept;
}

static bool lies_in(const void *address, const char *const *prefixes, size_t count)
{
    Dl_info info;
    if (!dladdr(address, &info) || !info.dli_fname)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!strncmp(basename(info.dli_fname), prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

static int first_callers_frame(const struct stack *stack)
{
    static const char *const own[] = {"libsoftgpu.", "libcuda.", "libcudart.", "libasan.", "libtsan."};
    int first = 0;
    while (first < stack->count && lies_in(stack->frames[first], own, COUNT_OF(own)))
        first++;
    return first;
}

bool stack_is_of_library(const struct stack *stack)
{
    static const char *const libraries[] = {"libcublas",   "libcudnn",    "libcufft", "libcurand", "libcusolver",
                                            "libcusparse", "libcutensor", "libnccl",  "libnpp",    "libnvjpeg"};
    int first = first_callers_frame(stack);
    return first < stack->count && lies_in(stack->frames[first], libraries, COUNT_OF(libraries));
}

void stack_print(FILE *text, const struct stack *stack)
{
    unsigned depth = 0;
    struct frame frame = {0};
    for (int i = first_callers_frame(stack);
         i < stack->count && depth < PRINTED_FRAMES && strcmp(frame.function, "main") != 0; i++) {
        symbols->find_in_process((uintptr_t)stack->frames[i] - 1, &frame); /* in the call, not after it */
        /* A static runtime's inner functions have scrambled names. */
        if (!strstr(frame.function, "libcudart_static_") &&
            strncmp(frame.function, "__cudart", strlen("__cudart")) != 0)
            frame_print(text, depth++, &frame);
    }
}
