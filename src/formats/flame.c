#include "flame.h"

#include "stacktop/base/map.h"

/* A function that one of the two trees uses. */
struct candidate {
    struct flame_name name;
    uint32_t *id; /* where its name's number goes */
};

struct side {
    const struct profile *profile;
    const struct call_node *tree;
    size_t count;
    uint32_t *names; /* by function */
};

struct draft_node {
    struct flame_node node;
    uint32_t parent;
    uint32_t size; /* of its subtree, in nodes */
    uint32_t next; /* a link, then a distance, then its place: see order_siblings() */
};

struct draft {
    ARRAY(struct candidate) candidates;
    ARRAY(struct draft_node) nodes; /* parents first */
    struct map children;
};

static struct side open_side(struct draft *draft, const struct query *query)
{
    const struct profile *profile = query_profile(query);
    struct side side = {profile, .names = mem_alloc(profile->functions.count, sizeof(uint32_t))};
    side.tree = query_tree(query, &side.count);
    for (size_t i = 1; i < side.count; i++) {
        uint32_t *id = &side.names[side.tree[i].function];
        if (!side.tree[i].total || *id)
            continue;
        *id = UINT32_MAX;
        const struct profile_function *function = &profile->functions.items[side.tree[i].function];
        struct flame_name name = {
            profile_text(profile, function->name), profile_text(profile, function->brief),
            profile_text(profile, profile->modules.items[function->module].name), function->kind};
        ARRAY_PUSH(&draft->candidates, {name, id});
    }
    return side;
}

/* Folded stacks do not tell a label from native code, so neither does this. */
static int compare_names(const struct flame_name *a, const struct flame_name *b)
{
    int order = strcmp(a->whole, b->whole);
    return order ? order : COMPARE(MAX(a->kind, CODE_NATIVE), MAX(b->kind, CODE_NATIVE));
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_names(&a->name, &b->name);
    return order ? order : strcmp(b->name.module, a->name.module);
}

/* Numbers the names in alphabetical order. */
static void number_names(struct flame *flame, struct draft *draft)
{
    ARRAY_PUSH(&flame->names, {"all", "all", "", CODE_LABEL});
    ARRAY_SORT(&draft->candidates, compare_candidates);
    ARRAY_EACH (candidate, &draft->candidates) {
        size_t last = flame->names.count - 1;
        if (!last || compare_names(&flame->names.items[last], &candidate->name))
            ARRAY_PUSH(&flame->names, candidate->name);
        *candidate->id = (uint32_t)flame->names.count - 1;
    }
}

static uint32_t child_of(struct draft *draft, uint32_t parent, uint32_t name)
{
    uint32_t id = (uint32_t)map_get(&draft->children, map_pair(parent, name));
    if (id)
        return id;
    id = (uint32_t)draft->nodes.count;
    ARRAY_PUSH(&draft->nodes,
               {{name, draft->nodes.items[parent].node.depth + 1}, .parent = parent, .size = 1});
    map_put(&draft->children, map_pair(parent, name), id);
    return id;
}

static void merge_side(struct draft *draft, const struct side *side, bool is_baseline)
{
    AUTO_FREE uint32_t *merged = mem_alloc(side->count, sizeof *merged);
    for (size_t i = 1; i < side->count; i++) {
        const struct call_node *call = &side->tree[i];
        if (!call->total)
            continue;
        merged[i] = child_of(draft, merged[call->parent], side->names[call->function]);
        struct flame_node *node = &draft->nodes.items[merged[i]].node;
        *(is_baseline ? &node->self_before : &node->self) += call->self;
    }
}

static void add_up(struct draft *draft)
{
    for (size_t i = draft->nodes.count; i--;) {
        struct draft_node *entry = &draft->nodes.items[i];
        struct draft_node *parent = &draft->nodes.items[entry->parent];
        entry->node.total += entry->node.self;
        entry->node.total_before += entry->node.self_before;
        if (!i)
            break;
        parent->node.total += entry->node.total;
        parent->node.total_before += entry->node.total_before;
        parent->size += entry->size;
    }
}

/* Takes the nodes by name, which leaves each with its distance from its parent in `next`. */
static void order_siblings(struct draft *draft, size_t name_count)
{
    struct draft_node *nodes = draft->nodes.items;
    AUTO_FREE uint32_t *first = mem_alloc(name_count, sizeof *first);
    AUTO_FREE uint32_t *taken = mem_alloc(draft->nodes.count, sizeof *taken);
    for (uint32_t i = 1; i < draft->nodes.count; i++) {
        nodes[i].next = first[nodes[i].node.name];
        first[nodes[i].node.name] = i;
    }
    for (size_t name = 0; name < name_count; name++)
        for (uint32_t i = first[name], next; i; i = next) {
            next = nodes[i].next;
            nodes[i].next = 1 + taken[nodes[i].parent];
            taken[nodes[i].parent] += nodes[i].size;
        }
}

void flame_init(struct flame *flame, const struct query *query, const struct query *baseline)
{
    *flame = (struct flame){0};
    struct draft draft = {0};
    struct side now = open_side(&draft, query);
    struct side before = baseline ? open_side(&draft, baseline) : (struct side){0};
    number_names(flame, &draft);
    ARRAY_PUSH(&draft.nodes, {.size = 1});
    merge_side(&draft, &now, false);
    if (baseline)
        merge_side(&draft, &before, true);
    map_deinit(&draft.children);
    add_up(&draft);
    order_siblings(&draft, flame->names.count);
    ARRAY_RESIZE(&flame->nodes, draft.nodes.count);
    ARRAY_EACH (entry, &draft.nodes) {
        entry->next += draft.nodes.items[entry->parent].next;
        flame->nodes.items[entry->next] = entry->node;
    }
    free(draft.candidates.items);
    free(draft.nodes.items);
    free(now.names);
    free(before.names);
}

void flame_deinit(struct flame *flame)
{
    free(flame->names.items);
    free(flame->nodes.items);
}
