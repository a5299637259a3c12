/* The memory model, read from the listing: the software GPU finishes each access at once, so no result shows it.
 * Each form stands between accesses to global and shared memory. What it must become is at least what ptxas 13.5 makes
 * of it: the same fences, the same waits, and no access on the other side. */
#include "jit/jit.h"
#include "tests/support/check.h"

#include <stdarg.h>
#include <stdlib.h>

enum { TEXT_BYTES = 4096, NAME_BYTES = 64, HEXADECIMAL = 16 };

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool is_ordered(const char *name)
{
    static const char *const starts[] = {"LDG",    "LDS",     "LD.",       "ST",      "ATOM",    "REDG",
                                         "MEMBAR", "ERRBAR",  "CGAERRBAR", "CCTL",    "FENCE",   "SYNCS",
                                         "UTMA",   "UCGABAR", "DEPBAR",    "ACQBULK", "ARRIVES", "BAR"};
    for (unsigned i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return false;
}

struct step {
    char name[NAME_BYTES];
    unsigned scoreboard; /* a bit for the one that tells of its end */
    bool is_awaited;     /* before the next step issues */
};

/* Writes the steps by name, with a `!` after one that has ended before the next begins. The stores before the form
 * are `<`, and the loads after it `>`. */
static void read_steps(char *listing, char *text)
{
    struct step last = {0};
    for (char *line; (line = strsep(&listing, "\n"));) {
        struct step step = {0};
        char waits[3], writes, reads;
        int at = 0;
        if (sscanf(line, " /*%*x wait %2s write %c read %c stall %*u*/ %n", waits, &writes, &reads, &at) < 3)
            continue;
        sscanf(line + at, line[at] == '@' ? "%*s %63s" : "%63s", step.name);
        last.is_awaited |= (strtoul(waits, NULL, HEXADECIMAL) & last.scoreboard) != 0;
        if (!is_ordered(step.name))
            continue;
        if (*last.name)
            text += sprintf(text, "%s%s ", last.name, last.is_awaited ? "!" : "");
        if (strstr(line, "+0x100]") || strstr(line, "+0x200]"))
            strcpy(step.name, strstr(line, "+0x100]") ? "<" : ">");
        else if (writes != '-')
            step.scoreboard = 1U << (writes - '0');
        else if (reads != '-' && starts_with(step.name, "MEMBAR"))
            step.scoreboard = 1U << (reads - '0');
        last = step;
    }
}

/* In a form, q and s are the thread's own global and shared addresses, r is used afterwards and j is not. */
static void steps_of(const char *form, char steps[TEXT_BYTES])
{
    char text[TEXT_BYTES];
    snprintf(
        text, sizeof text,
        ".version 9.5 .target sm_90 .address_size 64 .func fences() { fence.acquire.gpu; }\n"
        ".entry main(.param .u64 pointer) { .reg .b64 q; .reg .b32 t, s, r, j, a, b; .reg .pred p;\n"
        "ld.param.u64 q, [pointer]; mov.u32 t, %%tid.x; mad.wide.u32 q, t, 1024, q; shl.b32 s, t, 10; mov.u32 r, 0;\n"
        "st.global.u32 [q+0x100], t; st.shared.u32 [s+0x100], t;\n%s\n"
        "ld.global.u32 a, [q+0x200]; ld.shared.u32 b, [s+0x200]; st.global.v4.u32 [q+0x300], {a, b, r, r}; }",
        form);
    struct jit_result result;
    struct jit_options options = {.print = true};
    *steps = 0;
    if (CHECK_EQUAL(jit_compile(&(struct jit_source){NULL, text, SIZE_MAX}, 1, &options, &result), JIT_SUCCESS))
        read_steps(result.listing, steps);
    else
        fputs(result.error_log, stderr);
    jit_result_free(&result);
}

static void check_form(const char *form, const char *wanted)
{
    char steps[TEXT_BYTES], whole[TEXT_BYTES];
    steps_of(form, steps);
    snprintf(whole, sizeof whole, "< < %s%s> > ", wanted, *wanted ? " " : "");
    if (!CHECK(!strcmp(steps, whole)))
        fprintf(stderr, "  %s\n  gives %s\n  and not %s\n", form, steps, whole);
}

#define FORMAT(...) format_into((char[TEXT_BYTES]){0}, __VA_ARGS__)

PRINTF_LIKE(2, 3) static const char *format_into(char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_BYTES, format, arguments);
    va_end(arguments);
    return text;
}

#define WIDE_RELEASE(mode, reach) "MEMBAR." mode "." reach " ERRBAR CGAERRBAR"
#define GPU_RELEASE WIDE_RELEASE("ALL", "GPU")
#define CTA_RELEASE "MEMBAR.ALL.CTA!"

static const struct scope {
    const char *name, *strong, *release, *total, *acquire;
} scopes[] = {
    {"cta", ".STRONG.SM", CTA_RELEASE, "MEMBAR.SC.CTA!", ""},
    {"cluster", ".STRONG.GPU", GPU_RELEASE, WIDE_RELEASE("SC", "GPU"), " CCTL.IVALL"},
    {"gpu", ".STRONG.GPU", GPU_RELEASE, WIDE_RELEASE("SC", "GPU"), " CCTL.IVALL"},
    {"sys", ".STRONG.SYS", WIDE_RELEASE("ALL", "SYS"), WIDE_RELEASE("SC", "SYS"), " CCTL.IVALL"},
};

static const struct space {
    const char *name, *address, *load, *store, *atomic, *reduction;
} spaces[] = {
    {".global", "q", "LDG.E", "STG.E", "ATOMG.E.ADD", "REDG.E.ADD"},
    {"", "q", "LD.E", "ST.E", "ATOM.E.ADD", "ATOM.E.ADD"},
    {".shared::cluster", "s", "LD.E", "ST.E", "ATOM.E.ADD", "ATOM.E.ADD"},
    {".shared", "s", "LDS", "STS", "ATOMS.ADD", "ATOMS.ADD"},
};

static void test_accesses(const struct scope *scope, const struct space *space)
{
    const char *strong = strcmp(space->name, ".shared") != 0 ? scope->strong : "", *at = space->address;
    const char *where = FORMAT("%s%s", scope->name, space->name);
    const char *load = FORMAT("%s%s!%s", space->load, strong, scope->acquire);
    const char *atomic = FORMAT("%s%s!%s", space->atomic, strong, scope->acquire);
    check_form(FORMAT("ld.acquire.%s.u32 r, [%s];", where, at), load);
    check_form(FORMAT("ld.relaxed.%s.u32 r, [%s]; fence.acquire.%s;", where, at, scope->name), load);
    for (const char *result = "rj_"; *result; result++) {
        const char *operands = FORMAT("%s.add.u32 %c, [%s], t;", where, *result, at);
        check_form(FORMAT("atom.acquire.%s", operands), atomic);
        check_form(FORMAT("atom.relaxed.%s fence.acquire.%s;", operands, scope->name), atomic);
        check_form(FORMAT("atom.acq_rel.%s", operands), FORMAT("%s %s", scope->release, atomic));
    }
    check_form(FORMAT("st.release.%s.u32 [%s], t;", where, at),
               FORMAT("%s %s%s", scope->release, space->store, strong));
    check_form(FORMAT("red.release.%s.add.u32 [%s], t;", where, at),
               FORMAT("%s %s%s", scope->release, space->reduction, strong));
}

#define ACQUIRE_MAP "DEPBAR UTMACCTL.IV UTMACMDFLUSH DEPBAR.LE"

static void test_fences(const struct scope *scope)
{
    bool is_system = !strcmp(scope->name, "sys");
    check_form(FORMAT("fence.release.%s;", scope->name), scope->release);
    check_form(FORMAT("fence.acq_rel.%s;", scope->name), FORMAT("%s%s", scope->release, scope->acquire));
    check_form(FORMAT("fence.sc.%s;", scope->name), FORMAT("%s%s", scope->total, scope->acquire));
    check_form(FORMAT("fence.proxy.tensormap::generic.release.%s;", scope->name),
               is_system ? scope->release : GPU_RELEASE);
    check_form(FORMAT("fence.proxy.tensormap::generic.acquire.%s [q], 128;", scope->name), ACQUIRE_MAP);
    check_form(
        FORMAT("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.%s.sync.aligned [q], [s], 128;",
               scope->name),
        is_system ? "LDS! ATOMG.E.EXCH.STRONG.SYS MEMBAR.ALL.SYS" : "LDS! ATOMG.E.EXCH.STRONG.GPU");
}

#define ARRIVE "mbarrier.arrive.shared.b64 _, [s];"
#define ARRIVED "SYNCS.ARRIVE.TRANS64.A1T0"
#define POLL_CLUSTER "ld.relaxed.cluster.shared::cluster.u32 r, [s];"
#define ADD_UNREAD "atom.global.add.u32 j, [q], t;"

static void test_others(void)
{
    static const char *const forms[][2] = {
        {"membar.cta;", "MEMBAR.SC.CTA!"},
        {"membar.gl;", WIDE_RELEASE("SC", "GPU") " CCTL.IVALL"},
        {"fence.proxy.alias;", "MEMBAR.SC.GPU MEMBAR.SC.SYS CCTL.IVALL"},
        {"fence.proxy.alias.release.sys;", "MEMBAR.ALL.SYS"},
        {"fence.proxy.alias.acquire.sys;", "CCTL.IVALL"},
        {POLL_CLUSTER "fence.alias.sync_restrict::read.release.sys;", "LD.E.STRONG.GPU!"},
        {POLL_CLUSTER "fence.proxy.async::generic.release.sync_restrict::shared::cluster::read.cluster;",
         "LD.E.STRONG.GPU!"},
        {"fence.proxy.async;", "MEMBAR.ALL.GPU FENCE.VIEW.ASYNC.S!"},
        {"fence.proxy.async.global;", "FENCE.VIEW.ASYNC.G!"},
        {"fence.proxy.async.shared::cta;", CTA_RELEASE " FENCE.VIEW.ASYNC.S!"},
        {"fence.mbarrier_init.release.cluster;", ""},
        {"fence.release.sync_restrict::shared::cta.cluster;", CTA_RELEASE " FENCE.VIEW.ASYNC.S!"},
        {POLL_CLUSTER "fence.acquire.sync_restrict::shared::cluster.cluster;", "LD.E.STRONG.GPU!"},
        {POLL_CLUSTER "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;", "LD.E.STRONG.GPU!"},
        {"st.mmio.release.sys.global.u32 [q], t;", CTA_RELEASE " " WIDE_RELEASE("ALL", "SYS") " STG.E.MMIO.SYS"},
        {"griddepcontrol.wait;", "ACQBULK"},
        {"cp.async.bulk.wait_group 0;", "DEPBAR.LE CCTL.IVALL"},
        {"barrier.cluster.arrive.aligned;", GPU_RELEASE " UCGABAR_ARV"},
        {"barrier.cluster.wait.aligned;", "UCGABAR_WAIT CCTL.IVALL BAR.SYNC.DEFER_BLOCKING"},

        {ARRIVE, ARRIVED},
        {ARRIVE "fence.release.gpu;", ARRIVED " " CTA_RELEASE " " GPU_RELEASE},
        {ARRIVE "fence.proxy.async;", ARRIVED " " CTA_RELEASE " MEMBAR.ALL.GPU FENCE.VIEW.ASYNC.S!"},
        {"mbarrier.arrive.release.cluster.shared.b64 _, [s];", CTA_RELEASE " " GPU_RELEASE " " ARRIVED},
        {"mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [s], t;",
         "SYNCS.PHASECHK.TRANS64.TRYWAIT! CCTL.IVALL"},
        {"mbarrier.init.shared.b64 [s], 1;", "FENCE.VIEW.ASYNC.S! SYNCS.EXCH.64!"},
        {"mbarrier.inval.shared.b64 [s];", "SYNCS.CCTL.IV!"},
        {"cp.async.mbarrier.arrive.noinc.shared.b64 [s]; fence.release.gpu;",
         "ARRIVES.LDGSTSBAR.64.ARVCNT " CTA_RELEASE " " GPU_RELEASE},

        /* A reduction is no read, so an atomic becomes one only where no fence can acquire through it. */
        {ADD_UNREAD, "REDG.E.ADD.STRONG.GPU"},
        {ADD_UNREAD "fence.release.gpu;", "REDG.E.ADD.STRONG.GPU " GPU_RELEASE},
        {ADD_UNREAD "fence.acq_rel.cta;", "ATOMG.E.ADD.STRONG.GPU! " CTA_RELEASE},
        {ADD_UNREAD "call fences;", "ATOMG.E.ADD.STRONG.GPU! CCTL.IVALL"},

        /* An earlier load of the same place stands in for no load after an acquire, and joins none. */
        {"fence.acquire.cta; ld.shared.u32 j, [s]; fence.acquire.sync_restrict::shared::cluster.cluster; ld.shared.u32 "
         "r, [s]; add.u32 r, r, j; fence.acquire.cta;",
         "LDS! LDS!"},
        {"fence.acquire.cta; ld.shared.u32 j, [s]; fence.acquire.cta; ld.shared.u32 r, [s+4]; add.u32 r, r, j; "
         "fence.acquire.cta;",
         "LDS! LDS!"},
    };
    for (unsigned i = 0; i < COUNT_OF(forms); i++)
        check_form(forms[i][0], forms[i][1]);
}

int main(void)
{
    for (const struct scope *scope = scopes; scope < scopes + COUNT_OF(scopes); scope++) {
        for (const struct space *space = spaces; space < spaces + COUNT_OF(spaces); space++)
            test_accesses(scope, space);
        test_fences(scope);
    }
    test_others();
    return check_summary();
}
