/* A libFuzzer target: plays kernels and a GPU against libcuda/nested/family.c, as the bytes say, and checks each start
 * against a plain model of CUDA's rules. Some bytes make orders that no kernel would give. */
#include "libcuda/nested/family.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 200, STREAMS = 7, EVENTS = 2, BLOCKS = 2, FIRST_EVENT = 100, FIRST_ENDS_BELOW = 16, NONE = -1 };
enum move { GIVE_ORDER, GIVE_ANOTHER, START, END, SPOIL, MOVES };
enum stage { PENDING, RUNNING, EXITED };

/* A launch or a wait. The first is the host's. */
static struct node {
    int owner, behind, awaited; /* `behind` is the one before it in its stream */
    bool is_parent, is_wait, is_tail, is_complete;
    const int *stream;
    unsigned started;
    enum stage stage;
    struct line *line;
    struct parent *parent;
    int last[STREAMS][BLOCKS], recorded[EVENTS];
} nodes[MAX_NODES];
static int node_count;
static bool has_completed;
static struct families families;

CUresult fail(CUresult result, UNUSED const char *format, ...)
{
    return result;
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool is_complete(int index);

static bool children_are_complete(int index, bool with_tail)
{
    for (int child = index + 1; child < node_count; child++)
        if (nodes[child].owner == index && (with_tail || !nodes[child].is_tail) && !is_complete(child))
            return false;
    return true;
}

static bool is_complete(int index)
{
    if (index == NONE || nodes[index].is_complete)
        return true;
    struct node *node = &nodes[index];
    return node->is_complete = node->is_wait ? is_complete(node->behind) && is_complete(node->awaited)
                                             : node->stage == EXITED && children_are_complete(index, true);
}

/* What runs in a line's lane ends before the next that is put there. */
static bool comes_before(int index, const struct line *line)
{
    if (is_complete(index))
        return true;
    const struct node *node = &nodes[index];
    for (int child = index + 1; child < node_count; child++)
        if (nodes[child].owner == index && !comes_before(child, line))
            return false;
    return node->is_parent ? node->stage == EXITED : node->stage == RUNNING && node->line == line;
}

static void complete(UNUSED struct family *family)
{
    has_completed = true;
}

static void run(int index, struct line *line)
{
    static unsigned starts;
    struct node *node = &nodes[index];
    node->started = starts++;
    node->stage = RUNNING;
    node->line = line;
    memset(node->last, NONE, sizeof node->last);
    memset(node->recorded, NONE, sizeof node->recorded);
    if (node->is_parent)
        require(!families_add_parent(&families, node->parent = malloc(sizeof *node->parent), line, NULL));
}

static bool start_one(void)
{
    struct line *line = families_ready_line(&families);
    if (!line)
        return false;
    struct item *item = line_start(&families, line);
    int index = item->order.subject;
    const struct node *node = &nodes[index];
    free(item);
    require(node->stage == PENDING);
    require(comes_before(node->behind, line));
    require(!node->is_tail || (nodes[node->owner].stage == EXITED && children_are_complete(node->owner, false)));
    run(index, line);
    return true;
}

/* A lane ends its work in order. */
static int find_running(unsigned choice, bool must_be_parent)
{
    for (int i = 0; i < node_count; i++) {
        int index = (choice + i) % node_count;
        const struct node *node = &nodes[index];
        bool has_turn = true;
        for (int other = 0; other < node_count && node->stage == RUNNING; other++)
            has_turn &= other == index || nodes[other].stage != RUNNING || nodes[other].line != node->line ||
                        nodes[other].started > node->started;
        if (node->stage == RUNNING && has_turn && (node->is_parent || !must_be_parent))
            return index;
    }
    return NONE;
}

static bool end_one(unsigned choice, bool spares_first)
{
    int index = find_running(choice, false);
    if (index == NONE || (!index && spares_first))
        return false;
    nodes[index].stage = EXITED;
    if (nodes[index].is_parent)
        families_note_exit(&families, nodes[index].parent);
    else
        line_finish(&families, nodes[index].line);
    require(!has_completed || is_complete(0));
    return true;
}

static void give_order(unsigned who, unsigned what)
{
    static const uint32_t kinds[] = {ORDER_LAUNCH, ORDER_LAUNCH, ORDER_LAUNCH, ORDER_RECORD, ORDER_WAIT};
    int owner = find_running(who, true);
    if (owner == NONE || node_count == MAX_NODES)
        return;
    unsigned stream = what % STREAMS, kind = what / STREAMS % COUNT_OF(kinds), block = who % BLOCKS;
    unsigned event = what / STREAMS / COUNT_OF(kinds) % EVENTS;
    struct order order = {
        sizeof order, kinds[kind], nodes[owner].parent->serial,
        block,        stream,      kinds[kind] == ORDER_LAUNCH ? (unsigned)node_count : FIRST_EVENT + event};
    bool is_special = stream == STREAM_TAIL || stream == STREAM_FIRE_AND_FORGET;
    bool is_wrong = is_special && order.kind != ORDER_LAUNCH;
    require(is_wrong == (families_take_order(&families, &order) != CUDA_SUCCESS));
    int *last = stream < STREAM_TAIL ? &nodes[owner].last[0][block] : &nodes[owner].last[stream][0];
    if (!is_wrong && order.kind == ORDER_RECORD)
        nodes[owner].recorded[event] = *last;
    if (is_wrong || order.kind == ORDER_RECORD)
        return;
    int awaited = nodes[owner].recorded[event];
    if (order.kind == ORDER_WAIT && (awaited == NONE || nodes[awaited].stream == last))
        return; /* it adds nothing to the stream's own order */
    nodes[node_count] = (struct node){owner,
                                      stream == STREAM_FIRE_AND_FORGET ? NONE : *last,
                                      awaited,
                                      kind == 0,
                                      order.kind == ORDER_WAIT,
                                      stream == STREAM_TAIL,
                                      .stream = last};
    *last = node_count++;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    nodes[0] = (struct node){NONE, NONE, .is_parent = true};
    node_count = 1;
    has_completed = false;
    families_init(&families, complete);
    run(0, NULL);
    for (const uint8_t *move = bytes; size >= 3; size -= 3, move += 3) {
        if (move[0] % MOVES == START)
            start_one();
        else if (move[0] % MOVES == END) /* the first lives longer, since it takes the whole family with it */
            end_one(move[1], move[2] >= FIRST_ENDS_BELOW);
        else if (move[0] % MOVES == SPOIL)
            require(families_take_order(&families, &(struct order){sizeof(struct order), move[1], .stream = move[2]}));
        else
            give_order(move[1], move[2]);
    }
    bool is_cut_off = size; /* as by a fault */
    while (!is_cut_off && (start_one() || end_one(0, false)))
        continue;
    require(is_cut_off || (has_completed && is_complete(0) && !families.parent_count && !families.item_count));
    families_end(&families);
    return 0;
}
