/*
 * How one step leads to the next. A step runs as a link: a function that does the work and then jumps to the link of
 * the following step, so straight code returns to the loop in warp.c only at a backward branch or a wait.
 *
 * Any handler can run in the link chain_call. The common ones also have links of their own, in which the compiler has
 * dropped all that the step's modifiers do not ask for. Such a handler is an inline function with one more parameter,
 * its form: a number that NAME_form() works out from the step. SPECIALISE compiles it once for each of the first few
 * forms, as a link for one warp and as one for a gang (gang.h), and once more, as NAME_handler, for any form.
 */
#pragma once

#include "softgpu/sm/gang.h"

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

#define LINK_THAT_TRIES(name, suffix, form, attempt)                 \
    static LINK(name##suffix)                                        \
    {                                                                \
        if (UNLIKELY(!attempt(name(warp, step, lanes, form))))       \
            return chain_call(warp, step, lanes, active, registers); \
        return chain_enter(warp, step + 1, active, registers);       \
    }

/* `serve` is an expression that runs the step `held` for some members, and gives the first one that it has left. */
#define GANG_LINK_THAT_SERVES(name, serve)                                  \
    static GANG_LINK(name##_gang)                                           \
    {                                                                       \
        HOLD_STEP(held);                                                    \
        struct warp *rest = (serve);                                        \
        if (UNLIKELY(rest != end))                                          \
            return gang_finish(first, step, end, registers, rest);          \
        return gang_enter_with(first, step + 1, end, registers, next_rows); \
    }
#define BOTH_LINKS(name, suffix, form, attempt)                                                            \
    LINK_THAT_TRIES(name, suffix, form, attempt)                                                           \
    GANG_LINK_THAT_SERVES(name##suffix, ({                                                                 \
                              struct warp *warp = first;                                                   \
                              while (LIKELY(attempt(name(warp, &held, ALL_LANES, form))) && ++warp != end) \
                                  continue;                                                                \
                              warp;                                                                        \
                          }))

/* An `attempt` tells whether a call has done the work. */
#define ALWAYS(call) ((call), true)
#define PERHAPS(call) (call)

/*
 * The kinds of links for LINKS. Each has a macro that defines those of one form, and one that lists them. A sure
 * handler always does the work, and a shortcut may decline it. The last two kinds serve only a lone warp, and only a
 * gang.
 */
#define DEFINE_SURE(name, suffix, form) BOTH_LINKS(name, suffix, form, ALWAYS)
#define LIST_SURE(name, suffix, form) {name##suffix, name##suffix##_gang},
#define DEFINE_SHORTCUT(name, suffix, form) BOTH_LINKS(name, suffix, form, PERHAPS)
#define LIST_SHORTCUT LIST_SURE
#define DEFINE_LONE_SHORTCUT(name, suffix, form) LINK_THAT_TRIES(name, suffix, form, PERHAPS)
#define LIST_LONE_SHORTCUT(name, suffix, form) {name##suffix},
#define DEFINE_GANG_SHORTCUT(name, suffix, form) GANG_LINK_THAT_SERVES(name##suffix, name(first, &held, end, form))
#define LIST_GANG_SHORTCUT(name, suffix, form) {NULL, name##suffix##_gang},

/* NAME_link, for the behaviour's row. Few CPUs lack AVX2, so their copy saves the time to compile links. */
#if VECTOR_BYTES > 16 && defined(SM_QUICK_BUILD)
#define LINKS(name, count, kind)                                                                                   \
    DEFINE_##kind(name, _any, name##_form((struct step *)step)) static struct links name##_link(struct step *step) \
    {                                                                                                              \
        static const struct links links[] = {LIST_##kind(name, _any, 0){0}};                                       \
        return links[name##_form(step) >= (count)];                                                                \
    }
#elif VECTOR_BYTES > 16
#define LINKS(name, count, kind)                                                                \
    FORMS_##count(DEFINE_##kind, name, _, 0) static struct links name##_link(struct step *step) \
    {                                                                                           \
        static const struct links links[] = {FORMS_##count(LIST_##kind, name, _, 0){0}};        \
        unsigned form = name##_form(step);                                                      \
        return links[MIN(form, count)];                                                         \
    }
#else
#define LINKS(name, count, kind)                       \
    static struct links name##_link(struct step *step) \
    {                                                  \
        (void)name##_form(step), (void)(name);         \
        return (struct links){0};                      \
    }
#endif

#define SPECIALISE(name, count)                                                            \
    static void name##_handler(struct warp *warp, const struct step *step, uint32_t lanes) \
    {                                                                                      \
        name(warp, step, lanes, name##_form(step));                                        \
    }                                                                                      \
    LINKS(name, count, SURE)

/* For a shortcut that may give false, before it has changed anything. The behaviour's handler then runs. */
#define SPECIALISE_SHORTCUT(name, count) LINKS(name, count, SHORTCUT)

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
