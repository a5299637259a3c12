/* Programs as text, with only the objects that their steps name. */
#include "tests/libcuda/order/program.h"

#define FEATURE_NAME(constant, name) name,
const char *const feature_names[FEATURE_COUNT] = {FEATURES(FEATURE_NAME)};

/* In these, @ and a letter stand for an operand: see print_operand. */
static const char *const step_texts[STEP_KINDS] = {
    [KERNEL] = "@ekernel @a @b@d",
    [HOST_FUNCTION] = "host function @a @b@d",
    [HOST_ACCESS] = "the host @a @b",
    [FILL] = "@ffill of @b",
    [COPY] = "@fcopy @t",
    [BATCH] = "batch of @t",
    [ALLOCATE] = "@fallocation of @b",
    [FREE] = "@ffree of @b",
    [TRIM] = "trim the device's pool",
    [PREFETCH] = "prefetch @b to the @w",
    [RECORD] = "record e@o@r",
    [WAIT] = "wait for e@o",
    [SYNC_EVENT] = "synchronize e@o@p",
    [QUERY_EVENT] = "query e@o",
    [REPLACE_EVENT] = "destroy e@o and create it again",
    [SIGNAL] = "write the value of flag @o",
    [AWAIT] = "wait for the value of flag @o",
    [POLL_FLAG] = "the host polls flag @o",
    [HOLD] = "wait for a value that comes@d",
    [GATE] = "wait at a gate",
    [OPEN_GATES] = "the host opens the gates",
    [SYNC_STREAM] = "synchronize the stream@p",
    [QUERY_STREAM] = "query the stream",
    [REPLACE_STREAM] = "destroy the stream and create it again",
    [SYNC_CONTEXT] = "synchronize the context",
    [LAUNCH] = "launch g@o",
    [CHILD] = "child g@o",
    [IF] = "if ++count % @m: g@o",
    [WHILE] = "while ++count % @m: g@o",
    [SWITCH] = "switch ++count % @m, case 0: g@o",
    [EMPTY] = "empty",
};

static void print_transfers(FILE *out, const struct step *step)
{
    static const char *const orders[] = {"", " (read during the call)", " (read at any time)"};
    for (unsigned i = 0; i < step->transfer_count; i++)
        fprintf(out, "%sb%d to b%d%s", i ? ", " : "", step->transfers[i].from, step->transfers[i].to,
                orders[step->transfers[i].order]);
}

static void print_operand(FILE *out, const struct step *step, char letter)
{
    static const char *const forms[] = {"", "2D ", "directed ", "peer ", "value-write "};
    switch (letter) {
    case 'a': fputs(step->writes ? "reads and writes" : "reads", out); break;
    case 'b': fprintf(out, "b%d", step->buffer); break;
    case 'd':
        if (step->delay_us)
            fprintf(out, " after %u us", step->delay_us);
        break;
    case 'e': fputs(step->early ? "early " : "", out); break;
    case 'f': fprintf(out, "%s%s", step->blocking ? "blocking " : "", forms[step->form]); break;
    case 'm': fprintf(out, "%u", step->times); break;
    case 'o': fprintf(out, "%d", step->object); break;
    case 'p': fputs(step->polls ? " by queries" : "", out); break;
    case 'r':
        if (step->times > 1)
            fprintf(out, " %u times", step->times);
        break;
    case 'w': fputs(step->writes ? "device" : "host", out); break;
    default: print_transfers(out, step); break;
    }
}

static void print_step(FILE *out, const struct step *step)
{
    for (const char *text = step_texts[step->kind]; *text; text++) {
        if (*text == '@')
            print_operand(out, step, *++text);
        else
            fputc(*text, out);
    }
}

void print_value(FILE *out, value what)
{
    unsigned written = what - FIRST_WRITTEN_VALUE;
    if (what == READY || what == NOT_READY)
        fputs(what == READY ? "ready" : "not ready", out);
    else if (what < FIRST_WRITTEN_VALUE)
        fprintf(out, "the first value of b%d", what - FIRST_INITIAL_VALUE);
    else
        fprintf(out, written % MAX_RUNS ? "the value of #%u in its run %u" : "the value of #%u", written / MAX_RUNS,
                written % MAX_RUNS + 1);
}

struct named {
    uint64_t buffers, streams, events, graphs;
};

static void find_named(const struct program *program, const struct step *steps, unsigned count, struct named *named)
{
    for (const struct step *step = steps; step < steps + count; step++) {
        named->streams |= UINT64_C(1) << step->stream;
        if (step->buffer != NONE)
            named->buffers |= 1U << step->buffer;
        for (unsigned i = 0; i < step->transfer_count; i++)
            named->buffers |= 1U << step->transfers[i].to | 1U << step->transfers[i].from;
        if (step->kind >= RECORD && step->kind <= REPLACE_EVENT)
            named->events |= 1U << step->object;
        if (has_body(step)) {
            named->graphs |= 1U << step->object;
            find_named(program, program->graphs[step->object].nodes, program->graphs[step->object].node_count, named);
        }
    }
}

static void print_owner(FILE *out, int context)
{
    fprintf(out, ", context %d on device %d\n", context, device_of(context));
}

static void print_graph(FILE *out, const struct graph *graph)
{
    fputs(graph->captured ? "captured graph" : "built graph", out);
    print_owner(out, graph->context);
    for (const struct step *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        fprintf(out, "       #%-3d ", node->id);
        print_step(out, node);
        fputs(node->after ? "; follows" : "", out);
        FOR_EACH_BIT (earlier, node->after)
            fprintf(out, " #%d", graph->nodes[earlier].id);
        fputc('\n', out);
    }
}

void print_program(FILE *out, const struct program *program)
{
    static const char *const memories[] = {"device", "pool", "graph", "managed", "pinned", "registered", "pageable"};
    static const char *const streams[] = {"legacy", "per-thread", "blocking", "non-blocking"};
    static const char *const events[] = {"timed", "untimed", "interprocess"};
    struct named named = {0};
    find_named(program, program->steps, program->step_count, &named);
    FOR_EACH_BIT (i, named.buffers) {
        const struct buffer *buffer = &program->buffers[i];
        fprintf(out, "  b%-3d %zu bytes of %s memory", (int)i, buffer->words * sizeof(uint32_t),
                memories[buffer->memory]);
        print_owner(out, buffer->context);
    }
    FOR_EACH_BIT (i, named.streams) {
        fprintf(out, "  s%-3d %s stream", (int)i, streams[program->streams[i].kind]);
        print_owner(out, program->streams[i].context);
    }
    FOR_EACH_BIT (i, named.events) {
        fprintf(out, "  e%-3d %s event", (int)i, events[program->events[i].kind]);
        print_owner(out, program->events[i].context);
    }
    FOR_EACH_BIT (i, named.graphs) {
        fprintf(out, "  g%-3d ", (int)i);
        print_graph(out, &program->graphs[i]);
    }
    for (const struct step *step = program->steps; step < program->steps + program->step_count; step++) {
        fprintf(out, "  #%-3d s%d: ", step->id, step->stream);
        print_step(out, step);
        fputc('\n', out);
    }
}
