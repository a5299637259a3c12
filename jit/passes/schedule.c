/* List scheduling within a block, for latency. The order that came in is always a way to finish within the registers:
 * an instruction is taken ahead of its turn only if all that it passes still has room. If that holds much
 * back, it tries again with more registers. */
#include "jit/passes/occupancy.h"

enum {
    WINDOW = 160,        /* how many waiting instructions are looked at */
    MEMORY_HISTORY = 96, /* how many accesses are compared with each other */
    FILES = IR_FILE_COUNT,
    MOST_PRESSURE = INT16_MAX / 2,
    GUARD_LATENCY = 13,
    UNIFORM_LATENCY = 4, /* within that pipe */
    BRANCH_CYCLES = 5,
    SLOW_LATENCY = 200,
    FENCE_LATENCY = 20,
    COPY_WAIT = 50, /* a warp mostly idles at a wait for copies, so arithmetic goes first */
    SCRATCH_UNIFORMS_AHEAD = 12,
    REUSE_BONUS = 24, /* the cycles of slack that are given for an operand which need not be fetched */
};

/* Instructions that most others may pass. */
enum gate { FENCES, PRODUCTS, REPAIRS, GATE_COUNT };
enum bond { FREE, BEHIND, PINNED, IS_GATE };

struct edge {
    struct node *to;
    uint32_t latency;
    struct edge *next;
};

/* The nodes that read a value, latest first. */
struct reader {
    struct node *node;
    struct reader *earlier, *next_of_node;
    uint32_t value;
};

struct node {
    struct node *next; /* among those that wait, in the old order */
    uint32_t awaited, earliest, height;
    uint32_t highest_ahead;  /* the most height of it and those after it */
    int16_t pressure[FILES]; /* after it, if the rest keeps the old order */
    uint8_t pipe, interval, spaces;
    bool stores, is_done, is_pinned[GATE_COUNT];
    int16_t results[FILES], relief[FILES];
    uint32_t latency;
    struct ir_instruction *instruction;
    struct edge *edges;
    struct reader *readers;
};

struct value {
    struct node *maker;
    struct reader *readers;
    uint32_t reader_count; /* of those that wait; one more if it outlives the stretch */
    uint32_t stretch;      /* for which all this holds */
};

/* An order for all stretches, one after another. Its figures count each block as often as it may run. */
struct plan {
    instruction_list order;       /* each stretch is followed by its end */
    float cycles, cramped_cycles; /* the latter might go with more registers */
};

struct scheduler {
    struct compilation *compilation;
    struct liveness liveness;
    const uint32_t *pressure[FILES];
    int limit[FILES], live[FILES], spill_limit;
    struct value *values;
    const struct ir_instruction **carriers; /* for each value, a phi that takes it round a loop */
    const bool *is_held; /* for each value: a warpgroup's product may be using its register. NULL if there are none */
    struct node *nodes, *gates[GATE_COUNT]; /* of the stretch: all, and the last of each kind */
    uint32_t stretch, end_slot;
    struct node *accesses[MEMORY_HISTORY];
    unsigned access_count;
    uint32_t cycle, pipe_free[SASS_PIPE_COUNT];
    int slow_words; /* of the slow loads that wait */
    bool is_cramped;
    struct plan plan;
};

/* ---- The graph ---- */

static bool is_block_fence(const struct ir_instruction *instruction)
{
    return instruction->opcode == SASS_FENCE ||
           (instruction->opcode == SASS_MEMBAR && instruction->modifiers.scope == SASS_SCOPE_CTA);
}

static bool belongs_to_warpgroup(const struct ir_instruction *instruction)
{
    return instruction->opcode == SASS_WARPGROUP || is_warpgroup_product(instruction);
}

/* Arithmetic, and loads of what never changes, may pass these. */
static bool orders_only_memory(const struct ir_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    bool waits_for_warps = opcode == SASS_BAR || belongs_to_warpgroup(instruction) || is_block_fence(instruction);
    return opcode == SASS_LDGDEPBAR || opcode == SASS_DEPBAR || opcode == SASS_B2R ||
           (waits_for_warps && instruction->block->is_converged && !(instruction->flags & IR_MEMBERS));
}

static bool ends_stretch(const struct ir_instruction *instruction)
{
    return instruction->opcode == IR_PHI || (properties_of(instruction) & (SASS_ORDERS | SASS_JUMPS | SASS_VOLATILE) &&
                                             !orders_only_memory(instruction));
}

static void add_edge(struct scheduler *scheduler, struct node *from, struct node *to, uint32_t latency)
{
    struct edge *edge = SCRATCH(scheduler->compilation, struct edge, 1);
    *edge = (struct edge){to, latency, from->edges};
    from->edges = edge;
    to->awaited++;
}

/* Two plain accesses at different offsets from one base. */
static bool are_apart(const struct node *a, const struct node *b)
{
    const struct ir_instruction *x = a->instruction, *y = b->instruction;
    if (a->spaces == ANY_SPACE || b->spaces == ANY_SPACE || (properties_of(x) | properties_of(y)) & SASS_COLLECTIVE ||
        !same_operand(x->sources[SASS_ADDRESS_BASE], y->sources[SASS_ADDRESS_BASE]) ||
        !same_operand(ir_source(x, SASS_ADDRESS_UNIFORM), ir_source(y, SASS_ADDRESS_UNIFORM)))
        return false;
    int64_t distance =
        (int64_t)(int32_t)ir_source(y, SASS_ADDRESS_OFFSET).number - (int32_t)ir_source(x, SASS_ADDRESS_OFFSET).number;
    unsigned type = (distance < 0 ? y : x)->modifiers.type;
    return (distance < 0 ? -distance : distance) * 8 >= (type ? sass_type_bits(type) : WORD_BITS);
}

/* Code that relies on a warp's lockstep passes values between lanes through plain accesses. That is a race, but it
 * works under ptxas as long as a branch lies between the store and the load. The branch has become a guard here. */
static bool may_swap(const struct node *a, const struct node *b)
{
    bool crosses_branch = !same_operand(*ir_guard(a->instruction), *ir_guard(b->instruction));
    return !(crosses_branch && a->stores != b->stores) && are_apart(a, b);
}

static void order_access(struct scheduler *scheduler, struct node *node)
{
    node->spaces = spaces_of(node->instruction);
    node->stores = properties_of(node->instruction) & (SASS_STORES | SASS_ORDERS);
    if (!node->spaces)
        return;
    if (scheduler->access_count == MEMORY_HISTORY)
        node->spaces = ANY_SPACE, node->stores = true;
    for (unsigned i = 0; i < scheduler->access_count; i++) {
        struct node *earlier = scheduler->accesses[i];
        if (earlier->spaces & node->spaces && (earlier->stores || node->stores) && !may_swap(earlier, node))
            add_edge(scheduler, earlier, node, earlier->instruction->opcode == SASS_FENCE ? FENCE_LATENCY : 1);
    }
    if (node->spaces == ANY_SPACE && node->stores)
        scheduler->access_count = 0;
    scheduler->accesses[scheduler->access_count++] = node;
}

static struct value *value_of(struct scheduler *scheduler, uint32_t number)
{
    struct value *value = &scheduler->values[number];
    if (value->stretch != scheduler->stretch)
        *value = (struct value){.reader_count = is_live_at(&scheduler->liveness.ranges[number], scheduler->end_slot),
                                .stretch = scheduler->stretch};
    return value;
}

/* A loop's variable needs no move if its next value is made after the last use of the present one. */
static void follow_readers(struct scheduler *scheduler, struct node *node, const struct ir_instruction *phi)
{
    const struct value *present = value_of(scheduler, phi->results[0].number);
    for (const struct reader *reader = present->readers; reader; reader = reader->earlier)
        if (reader->node != node)
            add_edge(scheduler, reader->node, node, 1);
}

/* The gates of one kind keep their order, and a pinned node its place among them. */
static void order_at_gate(struct scheduler *scheduler, enum gate gate, struct node *node, enum bond bond)
{
    struct node *last = scheduler->gates[gate];
    node->is_pinned[gate] = bond == PINNED;
    if (last && bond != FREE)
        add_edge(scheduler, last, node, is_warpgroup_wait(node->instruction) ? last->latency : 1);
    if (bond != IS_GATE)
        return;
    for (struct node *earlier = last ? last + 1 : scheduler->nodes; earlier < node; earlier++)
        if (earlier->is_pinned[gate])
            add_edge(scheduler, earlier, node, gate == PRODUCTS ? earlier->latency : 1);
    scheduler->gates[gate] = node;
}

/* What touches the registers of a warpgroup's products is pinned. An arrival waits for all results that are under way,
 * so nothing slow moves in front of one. */
static enum bond bond_to_products(const struct scheduler *scheduler, const struct ir_instruction *instruction)
{
    if (belongs_to_warpgroup(instruction))
        return IS_GATE;
    uint32_t count = scheduler->is_held ? instruction->result_count + read_count(instruction) : 0;
    FOR_EACH_VALUE (word, instruction->results, count)
        if (scheduler->is_held[word->number])
            return PINNED;
    return scheduler->gates[PRODUCTS] && properties_of(instruction) & SASS_WAITED ? BEHIND : FREE;
}

/* A fence waits for all results too. */
static enum bond bond_to_fences(const struct ir_instruction *instruction)
{
    return is_block_fence(instruction) ? IS_GATE : properties_of(instruction) & SASS_WAITED ? BEHIND : FREE;
}

/* Only the lasting uniform registers outlive a call. */
static enum bond bond_to_repairs(const struct scheduler *scheduler, const struct ir_instruction *instruction)
{
    if (is_repair(instruction))
        return IS_GATE;
    FOR_EACH_VALUE (word, instruction->results, instruction->result_count + read_count(instruction))
        if (word->file == IR_UNIFORM_PREDICATE ||
            (word->file == IR_UNIFORM && !(definition_of(scheduler->compilation, *word)->flags & IR_LASTING)))
            return PINNED;
    return FREE;
}

static int slow_words_of(const struct node *node)
{
    return node->latency >= SLOW_LATENCY ? node->results[IR_REGISTER] : 0;
}

static uint32_t latency_between(const struct node *maker, const struct node *user, const struct ir_operand *use)
{
    if (use == ir_guard(user->instruction) || user->instruction->opcode == SASS_VOTE ||
        maker->instruction->opcode == SASS_R2UR)
        return MAX(maker->latency, GUARD_LATENCY);
    return maker->pipe == SASS_PIPE_UNIFORM && user->pipe == SASS_PIPE_UNIFORM ? UNIFORM_LATENCY : maker->latency;
}

static void add_node(struct scheduler *scheduler, struct node *node, struct ir_instruction *instruction)
{
    struct sass_instruction sass = {instruction->opcode < SASS_OPCODE_COUNT ? instruction->opcode : SASS_MOV};
    sass.modifiers = instruction->modifiers;
    node->instruction = instruction;
    node->pipe = sass_opcodes[sass.opcode].pipe;
    node->interval = sass_issue_interval(scheduler->compilation->target, &sass);
    node->latency = sass_typical_latency(scheduler->compilation->target, &sass);
    for (enum ir_file file = 0; file < (enum ir_file)FILES; file++) {
        const uint32_t *pressure = &scheduler->pressure[file][instruction->position];
        node->pressure[file] = MIN(MAX(pressure[CLOBBER_SLOT], pressure[WRITE_SLOT]), MOST_PRESSURE);
    }
    if (instruction->opcode == SASS_DEPBAR)
        node->earliest = scheduler->cycle + COPY_WAIT;
    if (is_repair(instruction))
        node->pipe = SASS_PIPE_CONTROL, node->latency = BRANCH_CYCLES;
    FOR_EACH_USE (use, instruction) {
        struct value *value = value_of(scheduler, use->number);
        if (value->readers && value->readers->node == node)
            continue;
        /* What reads a sum is pinned behind its product. */
        if (value->maker && !is_warpgroup_product(value->maker->instruction))
            add_edge(scheduler, value->maker, node, latency_between(value->maker, node, use));
        struct reader *reader = SCRATCH(scheduler->compilation, struct reader, 1);
        *reader = (struct reader){node, value->readers, node->readers, use->number};
        value->readers = node->readers = reader;
        value->reader_count++;
    }
    FOR_EACH_RESULT (result, instruction) {
        value_of(scheduler, result->number)->maker = node;
        if (scheduler->carriers[result->number])
            follow_readers(scheduler, node, scheduler->carriers[result->number]);
        node->results[result->file]++;
        node->height = result->file == IR_PREDICATE ? GUARD_LATENCY : node->latency;
    }
    scheduler->slow_words += slow_words_of(node);
    order_access(scheduler, node);
    order_at_gate(scheduler, PRODUCTS, node, bond_to_products(scheduler, instruction));
    order_at_gate(scheduler, FENCES, node, bond_to_fences(instruction));
    if (scheduler->compilation->function->may_have[IR_CALL])
        order_at_gate(scheduler, REPAIRS, node, bond_to_repairs(scheduler, instruction));
}

/* ---- The order ---- */

static unsigned file_of(const struct scheduler *scheduler, uint32_t value)
{
    return scheduler->liveness.files[value];
}

/* `peak` is the most pressure on the way to the node. */
static bool has_room(struct scheduler *scheduler, const struct node *node, const int16_t *peak)
{
    int change[FILES];
    for (unsigned file = 0; file < FILES; file++)
        change[file] = node->results[file];
    for (const struct reader *reader = node->readers; reader; reader = reader->next_of_node)
        change[file_of(scheduler, reader->value)] -= scheduler->values[reader->value].reader_count == 1;
    for (enum ir_file file = 0; node->pipe == SASS_PIPE_CONTROL && is_repair(node->instruction) && file < IR_UNIFORM;
         file++) {
        struct ir_register_set clobbered;
        clobbered_by(scheduler->compilation, node->instruction, file, &clobbered);
        if (scheduler->live[file] + change[file] - node->results[file] + (int)set_count(&clobbered) >
            scheduler->limit[file])
            return false;
    }
    /* A source that will be spilled frees nothing. */
    if (peak[IR_REGISTER] > scheduler->spill_limit)
        change[IR_REGISTER] = node->results[IR_REGISTER];
    /* What can be done in the shadow of slow loads leaves the room to them. */
    if (change[IR_REGISTER] > 0 && node->height < SLOW_LATENCY)
        change[IR_REGISTER] += scheduler->slow_words;
    for (unsigned file = 0; file < FILES; file++)
        if (change[file] > 0 && peak[file] + change[file] > scheduler->limit[file]) {
            scheduler->is_cramped |= file == IR_REGISTER;
            return false;
        }
    return true;
}

static uint32_t start_of(const struct scheduler *scheduler, const struct node *node)
{
    return MAX(MAX(node->earliest, scheduler->cycle), scheduler->pipe_free[node->pipe]);
}

static uint32_t urgency_of(const struct node *node, const struct ir_instruction *previous)
{
    const struct ir_instruction *instruction = node->instruction;
    bool reuses = previous && instruction->opcode == SASS_FFMA && previous->opcode == SASS_FFMA &&
                  (same_operand(instruction->sources[0], previous->sources[0]) ||
                   same_operand(instruction->sources[1], previous->sources[1]));
    return node->height + (reuses ? REUSE_BONUS : 0);
}

/* The soonest to start, and of those the one with the longest way to go. */
static struct node *pick(struct scheduler *scheduler, struct node *first, const struct ir_instruction *previous)
{
    struct node *best = first;
    uint32_t best_start = start_of(scheduler, first), best_urgency = urgency_of(first, previous), seen = 0;
    uint32_t most_bonus = previous && previous->opcode == SASS_FFMA ? REUSE_BONUS : 0;
    int16_t peak[FILES];
    for (unsigned file = 0; file < FILES; file++)
        peak[file] = MAX(MIN(scheduler->live[file], MOST_PRESSURE), first->pressure[file]);
    for (struct node *node = first->next; node && seen++ < WINDOW; node = node->next) {
        if (best_start == scheduler->cycle && node->highest_ahead + most_bonus <= best_urgency)
            break;
        if (!node->awaited && node->earliest <= best_start) {
            uint32_t start = start_of(scheduler, node);
            if ((start < best_start || (start == best_start && node->height + most_bonus > best_urgency &&
                                        urgency_of(node, previous) > best_urgency)) &&
                has_room(scheduler, node, peak))
                best = node, best_start = start, best_urgency = urgency_of(node, previous);
        }
        for (unsigned file = 0; file < FILES; file++)
            peak[file] = MAX(peak[file], node->pressure[file]);
    }
    return best;
}

/* Takes the node out of the list. Its results now live through all that it passes, and some of its sources do not. */
static void take(struct scheduler *scheduler, struct node **list, struct node *node)
{
    int16_t change[FILES];
    node->is_done = true;
    scheduler->slow_words -= slow_words_of(node);
    for (unsigned file = 0; file < FILES; file++)
        scheduler->live[file] += change[file] = node->results[file];
    for (const struct reader *reader = node->readers; reader; reader = reader->next_of_node) {
        struct value *value = &scheduler->values[reader->value];
        unsigned file = file_of(scheduler, reader->value);
        bool was_last =
            value->readers == reader && !is_live_at(&scheduler->liveness.ranges[reader->value], scheduler->end_slot);
        while (value->readers && value->readers->node->is_done)
            value->readers = value->readers->earlier;
        if (!--value->reader_count)
            change[file]--, scheduler->live[file]--;
        else if (was_last)
            value->readers->node->relief[file]++;
    }
    for (; *list != node; list = &(*list)->next) {
        for (unsigned file = 0; file < FILES; file++) {
            change[file] -= (*list)->relief[file];
            (*list)->relief[file] = 0;
            (*list)->pressure[file] += change[file];
        }
    }
    *list = node->next;

    uint32_t start = start_of(scheduler, node);
    scheduler->cycle = start + (is_repair(node->instruction) ? BRANCH_CYCLES : 1);
    scheduler->pipe_free[node->pipe] = start + node->interval;
    for (const struct edge *edge = node->edges; edge; edge = edge->next) {
        edge->to->awaited--;
        edge->to->earliest = MAX(edge->to->earliest, start + edge->latency);
    }
}

/* Where the way through one pipe is what takes the time, each of its nodes stands above the next. What feeds them then
 * goes in their order, and other work fills the gaps. Few warps run beside products, so there any pipe may be the one.
 */
static bool is_queued_for(unsigned pipe, const uint32_t *busy, uint32_t count)
{
    return busy[SASS_PIPE_WARPGROUP] || (pipe == SASS_PIPE_XU && busy[pipe] >= count - count / 4);
}

/* Gives the fewest cycles that any order could take. */
static uint32_t find_heights(struct node *nodes, uint32_t count)
{
    uint32_t fewest_cycles = count, busy[SASS_PIPE_COUNT] = {0}, next_height[SASS_PIPE_COUNT] = {0};
    for (uint32_t i = 0; i < count; i++)
        busy[nodes[i].pipe] += nodes[i].interval;
    for (uint32_t i = count; i--;) {
        struct node *node = &nodes[i];
        for (const struct edge *edge = node->edges; edge; edge = edge->next)
            node->height = MAX(node->height, edge->latency + edge->to->height);
        if (is_queued_for(node->pipe, busy, count))
            next_height[node->pipe] = node->height = MAX(node->height, next_height[node->pipe] + node->interval);
        node->highest_ahead = MAX(node->height, node->next ? node->next->highest_ahead : 0);
        fewest_cycles = MAX(fewest_cycles, MAX(node->height, busy[node->pipe]));
    }
    return fewest_cycles;
}

static void schedule_stretch(struct scheduler *scheduler, struct ir_instruction *first, struct ir_instruction *end,
                             uint32_t count)
{
    instruction_list *order = &scheduler->plan.order; /* has room for all */
    const struct arena before_graph = *scheduler->compilation->scratch;
    struct node *nodes = SCRATCH(scheduler->compilation, struct node, count), *waiting = nodes;
    scheduler->stretch++;
    scheduler->end_slot = end->position + READ_SLOT;
    scheduler->access_count = 0;
    scheduler->nodes = nodes;
    memset(scheduler->gates, 0, sizeof scheduler->gates);
    for (unsigned file = 0; file < FILES; file++)
        scheduler->live[file] = scheduler->pressure[file][first->position + READ_SLOT];
    scheduler->limit[IR_UNIFORM] = scheduler->live[IR_UNIFORM] + SCRATCH_UNIFORMS_AHEAD;
    for (uint32_t i = 0; i < count; i++, first = first->next) {
        nodes[i].next = i + 1 < count ? &nodes[i + 1] : NULL;
        add_node(scheduler, &nodes[i], first);
    }
    uint32_t fewest_cycles = find_heights(nodes, count), start = scheduler->cycle;
    scheduler->is_cramped = false;
    for (const struct ir_instruction *previous = NULL; waiting;) {
        struct node *node = pick(scheduler, waiting, previous);
        take(scheduler, &waiting, node);
        order->items[order->count++] = node->instruction;
        previous = node->instruction;
    }
    uint32_t cycles = scheduler->cycle - start;
    scheduler->plan.cycles += frequency_of(end->block) * (float)cycles;
    if (scheduler->is_cramped && cycles > fewest_cycles)
        scheduler->plan.cramped_cycles += frequency_of(end->block) * (float)(cycles - fewest_cycles);
    order->items[order->count++] = end;
    arena_rewind(scheduler->compilation->scratch, before_graph);
}

static struct plan make_plan(struct scheduler *scheduler, uint32_t goal)
{
    scheduler->plan = (struct plan){0};
    ARENA_RESERVE(scheduler->compilation->scratch, &scheduler->plan.order, scheduler->liveness.slot_count / SLOTS);
    FOR_EACH_BLOCK (block, scheduler->compilation->function) {
        struct ir_instruction *first = block->first;
        uint32_t count = 0, ceiling = block->register_ceiling;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (!ends_stretch(instruction)) {
                count++;
                continue;
            }
            scheduler->limit[IR_REGISTER] = room_under(goal_under(goal, ceiling));
            ceiling = ceiling_after(instruction, ceiling);
            if (count > 1)
                schedule_stretch(scheduler, first, instruction, count);
            first = instruction->next;
            count = 0;
        }
    }
    return scheduler->plan;
}

static void follow_order(const instruction_list *order)
{
    for (uint32_t i = order->count; i--;)
        if (!ends_stretch(order->items[i]))
            move_instruction(order->items[i], order->items[i]->block, order->items[i + 1]);
}

static const struct ir_instruction **find_carriers(struct compilation *compilation)
{
    const struct ir_instruction **carriers =
        SCRATCH(compilation, const struct ir_instruction *, compilation->function->value_count);
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_PHI (phi, block)
            FOR_EACH_USE (use, phi)
                if (block->predecessors.items[use - phi->sources]->index >= block->index)
                    carriers[use->number] = phi;
    return carriers;
}

static bool *find_held_values(struct compilation *compilation)
{
    enum { ROUNDS = 3 }; /* of spreading through phis. What is missed costs a wait */
    bool *is_held = SCRATCH(compilation, bool, compilation->function->value_count);
    for (unsigned round = 0; round < ROUNDS; round++) {
        FOR_EACH_BLOCK (block, compilation->function) {
            FOR_EACH_INSTRUCTION (instruction, block) {
                uint32_t count = instruction->result_count + instruction->source_count;
                bool holds = is_warpgroup_product(instruction);
                FOR_EACH_VALUE (word, instruction->results, instruction->opcode == IR_PHI ? count : 0)
                    holds |= is_held[word->number];
                FOR_EACH_VALUE (word, instruction->results, holds ? count : 0)
                    is_held[word->number] |= word->file == IR_REGISTER;
            }
        }
    }
    return is_held;
}

static struct scheduler new_scheduler(struct compilation *compilation)
{
    struct scheduler scheduler = {compilation, analyze_liveness(compilation),
                                  .values = SCRATCH(compilation, struct value, compilation->function->value_count),
                                  .carriers = find_carriers(compilation)};
    for (unsigned file = 0; file < FILES; file++)
        scheduler.pressure[file] = find_pressure(compilation, &scheduler.liveness, file);
    if (has_warpgroup_products(compilation->function))
        scheduler.is_held = find_held_values(compilation);
    if (compilation->function->may_have[IR_CALL])
        index_values(compilation);
    scheduler.spill_limit = (int)compilation->function->register_limit - HARDWARE_REGISTERS;
    scheduler.limit[IR_PREDICATE] = scheduler.limit[IR_UNIFORM_PREDICATE] = SASS_TRUE_PREDICATE - 1;
    return scheduler;
}

void schedule(struct compilation *compilation)
{
    struct scheduler scheduler = new_scheduler(compilation);
    plan_registers(compilation, &scheduler.liveness, scheduler.pressure[IR_REGISTER]);
    uint32_t *goal = &compilation->register_goal;
    struct plan plan = make_plan(&scheduler, *goal);
    for (uint32_t next; (next = next_register_goal(compilation, *goal)); *goal = next) {
        float to_beat = cycles_to_beat(plan.cycles, *goal, next);
        if (plan.cycles - plan.cramped_cycles >= to_beat)
            break;
        struct plan roomier = make_plan(&scheduler, next);
        if (roomier.cycles >= to_beat)
            break;
        plan = roomier;
    }
    struct ir_function *function = compilation->function;
    ARENA_RESERVE(&function->arena, &compilation->unscheduled, scheduler.liveness.slot_count / SLOTS);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (instruction->opcode != IR_PHI)
                ARENA_PUSH(&function->arena, &compilation->unscheduled, instruction);
    follow_order(&plan.order);
}

static void schedule_for(struct compilation *compilation, uint32_t registers)
{
    struct scheduler scheduler = new_scheduler(compilation);
    struct plan plan = make_plan(&scheduler, registers);
    follow_order(&plan.order);
}

void schedule_tighter(struct compilation *compilation, uint32_t registers)
{
    follow_order(&compilation->unscheduled);
    schedule_for(compilation, registers);
}

void schedule_again(struct compilation *compilation)
{
    schedule_for(compilation, compilation->function->register_limit);
}
