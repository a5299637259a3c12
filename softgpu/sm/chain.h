/*
 * How one step leads to the next. A step runs as a link: a function that does the work and then jumps to the link of
 * the following step, so straight code returns to the loop in warp.c only at a backward branch or a wait.
 *
 * Any handler can run in the link chain_call. The common ones also have links of their own, in which the compiler has
 * dropped all that the step's modifiers do not ask for. Such a handler is an inline function with one more parameter,
 * its form: a number that NAME_form() works out from the step. SPECIALISE compiles it once for each of the first few
 * forms, and once more, as NAME_handler, for any form.
 */
#pragma once

#include "softgpu/sm/instructions.h"

#define LINK(name) \
    const struct step *name(struct warp *warp, const struct step *step, uint32_t lanes, uint32_t active, int registers)

link_fn chain_call PER_LEVEL(chain_call);

/* The steps of an unrolled loop do not fit the host's first cache. */
INLINE void chain_look_ahead(const struct step *step)
{
    enum { AHEAD_BYTES = 8 * sizeof *step };
    __builtin_prefetch((const void *)((uintptr_t)step + AHEAD_BYTES));
}

/* The last act of a link. */
INLINE const struct step *chain_enter(struct warp *warp, const struct step *next, uint32_t active, int registers)
{
    chain_look_ahead(next);
    return UNLIKELY(next->registers > registers) ? next : next->enter(warp, next, active, active, registers);
}

/* Every step that steers counts against the warp's turn. Gives `next`, or NULL if the turn is over. */
INLINE const struct step *chain_count_jump(struct warp *warp, const struct step *next)
{
    if (LIKELY(!next || ++warp->jumps < TURN_JUMPS))
        return next;
    warp->address = next->address;
    return NULL;
}

/* A handler is specialised for 1, 2, 4, 8, 16 or 32 forms. The suffixes only make the names differ. */
#define FORMS_1(each, name, suffix, form) each(name, suffix, form)
#define FORMS_2(each, name, suffix, form) each(name, suffix##0, 2 * (form)) each(name, suffix##1, 2 * (form) + 1)
#define FORMS_4(each, name, suffix, form) \
    FORMS_2(each, name, suffix##0, 2 * (form)) FORMS_2(each, name, suffix##1, 2 * (form) + 1)
#define FORMS_8(each, name, suffix, form) \
    FORMS_4(each, name, suffix##0, 2 * (form)) FORMS_4(each, name, suffix##1, 2 * (form) + 1)
#define FORMS_16(each, name, suffix, form) \
    FORMS_8(each, name, suffix##0, 2 * (form)) FORMS_8(each, name, suffix##1, 2 * (form) + 1)
#define FORMS_32(each, name, suffix, form) \
    FORMS_16(each, name, suffix##0, 2 * (form)) FORMS_16(each, name, suffix##1, 2 * (form) + 1)

#define LINK_THAT_RUNS(name, suffix, form)                     \
    static LINK(name##suffix)                                  \
    {                                                          \
        name(warp, step, lanes, form);                         \
        return chain_enter(warp, step + 1, active, registers); \
    }
#define LINK_THAT_TRIES(name, suffix, form)                          \
    static LINK(name##suffix)                                        \
    {                                                                \
        if (UNLIKELY(!name(warp, step, lanes, form)))                \
            return chain_call(warp, step, lanes, active, registers); \
        return chain_enter(warp, step + 1, active, registers);       \
    }
#define LINK_NAME(name, suffix, form) name##suffix,

/* NAME_link, for the behaviour's row. Few CPUs lack AVX2, so their copy saves the time to compile links. */
#if VECTOR_BYTES > 16 && defined(SM_QUICK_BUILD)
#define LINKS(name, count, each)                                                                      \
    each(name, _any, name##_form((struct step *)step)) static link_fn *name##_link(struct step *step) \
    {                                                                                                 \
        return name##_form(step) < (count) ? name##_any : NULL;                                       \
    }
#elif VECTOR_BYTES > 16
#define LINKS(name, count, each)                                                   \
    FORMS_##count(each, name, _, 0) static link_fn *name##_link(struct step *step) \
    {                                                                              \
        static link_fn *const links[] = {FORMS_##count(LINK_NAME, name, _, 0)};    \
        unsigned form = name##_form(step);                                         \
        return form < (count) ? links[form] : NULL;                                \
    }
#else
#define LINKS(name, count, each)                   \
    static link_fn *name##_link(struct step *step) \
    {                                              \
        (void)name##_form(step), (void)(name);     \
        return NULL;                               \
    }
#endif

#define SPECIALISE(name, count)                                                            \
    static void name##_handler(struct warp *warp, const struct step *step, uint32_t lanes) \
    {                                                                                      \
        name(warp, step, lanes, name##_form(step));                                        \
    }                                                                                      \
    LINKS(name, count, LINK_THAT_RUNS)

/* For a shortcut that may give false, before it has changed anything. The behaviour's handler then runs. */
#define SPECIALISE_SHORTCUT(name, count) LINKS(name, count, LINK_THAT_TRIES)

/* For a handler without modifiers. It ignores its form. */
#define SPECIALISE_ONCE(name)                                   \
    static unsigned name##_form(UNUSED const struct step *step) \
    {                                                           \
        return 0;                                               \
    }                                                           \
    SPECIALISE(name, 1)

/* The middle of a behaviour's row. */
#define SPECIALISED(name, ...) name##_handler, __VA_ARGS__, .link = name##_link

INLINE unsigned form_if(bool holds, unsigned bit)
{
    return holds ? bit : 0;
}

/* A form may also number the common values of something. Any other value gets the number after the last. */
#define FORM_AMONG(common, value)                                        \
    ({                                                                   \
        unsigned index_ = 0;                                             \
        while (index_ < COUNT_OF(common) && (common)[index_] != (value)) \
            index_++;                                                    \
        index_;                                                          \
    })
#define VALUE_OF_FORM(common, form, otherwise) ((form) < COUNT_OF(common) ? (common)[form] : (otherwise))
