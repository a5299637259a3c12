/* Work on the whole module before its functions go their own ways: the call graph, inlining and register limits. */
#include "jit/backend.h"
#include "jit/inline.h"
#include "jit/passes/occupancy.h"

enum {
    SMALL_FUNCTION = 150,   /* instructions; so much is inlined everywhere */
    LARGEST_CALLER = 20000, /* nothing that would be copied grows a function past this */
    DEEPEST_INLINING = 8,   /* which bounds how often an instruction is copied */
};

struct node {
    uint32_t size, call_count, inlined_depth;
    uint32_t next_callee;
    bool is_address_taken, is_visited, is_finished;
};

struct graph {
    struct ir_module *module;
    struct node *nodes; /* for each symbol */
    ARENA_ARRAY(uint32_t) work, address_taken;
};

static struct ir_function *function_of(const struct graph *graph, uint32_t symbol)
{
    struct ir_function *function = symbol == IR_ANY_CALLEE ? NULL : graph->module->symbols.items[symbol].function;
    return function && function->blocks.count ? function : NULL;
}

static uint32_t callee_of(const struct ir_instruction *call)
{
    return call->sources[0].kind == IR_IMMEDIATE ? call->sources[0].number : IR_ANY_CALLEE;
}

static void take_address(struct graph *graph, uint32_t symbol)
{
    if (!function_of(graph, symbol) || graph->nodes[symbol].is_address_taken)
        return;
    graph->nodes[symbol].is_address_taken = true;
    ARENA_PUSH(graph->module->arena, &graph->address_taken, symbol);
}

static void survey(struct graph *graph, struct ir_function *function)
{
    struct node *node = &graph->nodes[function->symbol];
    node->size = function->callees.count = 0;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            node->size += instruction->opcode != IR_COPY;
            function->moves_stack |= instruction->opcode >= IR_ALLOCA && instruction->opcode <= IR_STACK_RESTORE;
            if (instruction->opcode == IR_SYMBOL_HALF)
                take_address(graph, instruction->sources[0].number);
            if (instruction->opcode == IR_CALL)
                ARENA_PUSH(&function->arena, &function->callees, callee_of(instruction));
        }
    }
}

static bool should_inline(const struct graph *graph, const struct ir_function *caller, const struct ir_function *callee)
{
    const struct node *node = &graph->nodes[callee->symbol];
    if (!node->is_finished || callee->never_inline || callee->moves_stack || callee->is_kernel ||
        node->inlined_depth >= DEEPEST_INLINING)
        return false;
    return (node->call_count == 1 && !node->is_address_taken) ||
           (node->size <= SMALL_FUNCTION && graph->nodes[caller->symbol].size < LARGEST_CALLER);
}

static void inline_callees(struct graph *graph, struct ir_function *function)
{
    struct node *node = &graph->nodes[function->symbol];
    /* Backwards, so that a block that is split moves each instruction once. */
    for (uint32_t index = function->blocks.count; index--;) {
        for (struct ir_instruction *call = function->blocks.items[index]->last, *previous; call; call = previous) {
            previous = call->previous;
            const struct ir_function *callee = call->opcode == IR_CALL ? function_of(graph, callee_of(call)) : NULL;
            if (!callee || !should_inline(graph, function, callee) || !inline_call(function, call, callee))
                continue;
            node->size += graph->nodes[callee->symbol].size;
            node->inlined_depth = MAX(node->inlined_depth, graph->nodes[callee->symbol].inlined_depth + 1);
        }
    }
    survey(graph, function);
}

/* Callees first. One that is still on the stack is part of a recursion, and stays a call. */
static void inline_from(struct graph *graph, uint32_t root)
{
    graph->nodes[root].is_visited = true;
    ARENA_PUSH(graph->module->arena, &graph->work, root);
    while (graph->work.count) {
        struct ir_function *function = function_of(graph, graph->work.items[graph->work.count - 1]);
        struct node *node = &graph->nodes[function->symbol];
        if (node->next_callee == function->callees.count) {
            if (function->callees.count)
                inline_callees(graph, function);
            node->is_finished = true;
            graph->work.count--;
            continue;
        }
        uint32_t callee = function->callees.items[node->next_callee++];
        if (function_of(graph, callee) && !graph->nodes[callee].is_visited) {
            graph->nodes[callee].is_visited = true;
            ARENA_PUSH(graph->module->arena, &graph->work, callee);
        }
    }
}

/* The most registers with which so many threads fit a multiprocessor. */
static uint32_t registers_for(const struct target_limits *limits, uint32_t threads_per_block, uint32_t blocks)
{
    return target_registers_for(limits, divide_up(threads_per_block, TARGET_WARP_THREADS) * MAX(blocks, 1));
}

static uint32_t limit_of_root(const struct ir_function *function)
{
    const struct jit_options *options = function->module->options;
    const struct target_limits *limits = &ir_target(function)->limits;
    const struct cubin_kernel *kernel = &function->kernel;
    uint32_t threads = block_threads_of(function);
    uint32_t limit = kernel->register_limit ? kernel->register_limit : threads ? 0 : options->max_registers;
    if (!limit)
        limit = MOST_REGISTERS;
    if (threads) {
        /* A count of blocks that can never fit is only a wish. */
        bool can_fit = (uint64_t)threads * function->min_blocks <= limits->threads_per_sm;
        limit = MIN(limit, registers_for(limits, threads, can_fit ? function->min_blocks : 1));
    } else if (options->threads_per_block) {
        limit = MIN(limit, registers_for(limits, options->threads_per_block, 1));
    }
    return MIN(MAX(limit, LEAST_REGISTER_LIMIT), MOST_REGISTERS);
}

/* What the kernel's directives alone allow, if they say how many registers it starts with; or 0. */
static uint32_t own_limit(const struct ir_function *function)
{
    return function->kernel.register_limit
               ?: block_threads_of(function) && function->min_blocks
                  ? registers_for(&ir_target(function)->limits, block_threads_of(function), function->min_blocks)
                  : 0;
}

static void reach(struct graph *graph, uint32_t symbol, uint32_t limit)
{
    struct ir_function *function = function_of(graph, symbol);
    if (!function || (function->is_needed && function->register_limit <= limit))
        return;
    function->is_needed = true;
    function->register_limit = limit;
    ARENA_PUSH(graph->module->arena, &graph->work, symbol);
}

/* A function must do with the registers of the most sparing kernel that may call it. */
static void spread_limits(struct graph *graph)
{
    uint32_t indirect_limit = UINT32_MAX;
    while (graph->work.count) {
        const struct ir_function *function = function_of(graph, graph->work.items[--graph->work.count]);
        for (uint32_t i = 0; i < function->callees.count; i++) {
            reach(graph, function->callees.items[i], function->register_limit);
            if (function->callees.items[i] != IR_ANY_CALLEE || function->register_limit >= indirect_limit)
                continue;
            indirect_limit = function->register_limit;
            for (uint32_t j = 0; j < graph->address_taken.count; j++)
                if (!function_of(graph, graph->address_taken.items[j])->is_kernel)
                    reach(graph, graph->address_taken.items[j], indirect_limit);
        }
    }
}

void ir_prepare_module(struct ir_module *module)
{
    struct graph graph = {module, ARENA_NEW_ARRAY(module->arena, struct node, module->symbols.count)};
    for (uint32_t symbol = 0; symbol < module->symbols.count; symbol++) {
        const struct ir_symbol *entry = &module->symbols.items[symbol];
        for (uint32_t i = 0; i < entry->relocations.count; i++)
            take_address(&graph, entry->relocations.items[i].symbol);
        struct ir_function *function = function_of(&graph, symbol);
        if (!function)
            continue;
        ir_claim_function(function, module->arena->out_of_memory);
        if (module->options->export_functions && !entry->is_local && !function->is_kernel)
            take_address(&graph, symbol);
        survey(&graph, function);
        for (uint32_t i = 0; i < function->callees.count; i++)
            if (function->callees.items[i] != IR_ANY_CALLEE)
                graph.nodes[function->callees.items[i]].call_count++;
    }
    for (uint32_t symbol = 0; symbol < module->symbols.count && !module->options->unoptimized; symbol++)
        if (function_of(&graph, symbol) && !graph.nodes[symbol].is_visited)
            inline_from(&graph, symbol);

    for (uint32_t symbol = 0; symbol < module->symbols.count; symbol++) {
        const struct ir_function *function = function_of(&graph, symbol);
        if (function && (function->is_kernel || graph.nodes[symbol].is_address_taken))
            reach(&graph, symbol, limit_of_root(function));
    }
    spread_limits(&graph);
    for (uint32_t symbol = 0; symbol < module->symbols.count; symbol++) {
        struct ir_function *function = function_of(&graph, symbol);
        if (!function)
            continue;
        function->size = graph.nodes[symbol].size;
        function->has_exact_limit = function->is_kernel && function->register_limit == own_limit(function);
        function->is_address_taken = graph.nodes[symbol].is_address_taken;
        function->is_private_leaf =
            !function->is_kernel && !function->is_address_taken && !function->callees.count && !function->moves_stack;
    }
}
