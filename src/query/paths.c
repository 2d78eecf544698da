#include "paths.h"

#include "stacktop/base/cursor.h"
#include "stacktop/query.h"

uint64_t query_text_key(const char *text)
{
    struct cursor bytes = cursor_of(text, strlen(text));
    uint64_t key = bytes.left;
    while (bytes.left)
        key = map_hash(key ^ cursor_uint(&bytes, MIN(bytes.left, 8)));
    return key << 2 | 1;
}

/* The low two bits keep functions, labels and modules of one name apart. */
uint64_t query_module_key(const struct profile *profile, uint32_t module)
{
    return query_text_key(profile_text(profile, profile->modules.items[module].name)) + 2;
}

static void start_afresh(struct paths *paths)
{
    paths->generation++;
    paths->nodes.count = paths->leaves.count = paths->stacks.count = paths->threads.count = 0;
    paths->indexed_first = paths->indexed_last = 0;
    paths->links.count = paths->collapsed.count = paths->way.node = 0;
    ARRAY_RESIZE(&paths->nodes, 1);
    ARRAY_RESIZE(&paths->links, 1);
    map_clear(&paths->children);
    map_clear(&paths->shared);
}

struct paths *paths_create(struct profile *profile)
{
    struct paths *paths = NEW(struct paths);
    paths->profile = profile;
    paths->users = 1;
    start_afresh(paths);
    return paths;
}

void paths_release(struct paths *paths)
{
    if (--paths->users)
        return;
    free(paths->nodes.items);
    free(paths->links.items);
    free(paths->collapsed.items);
    free(paths->way.stamps.items);
    free(paths->leaves.items);
    free(paths->keys.items);
    free(paths->scratch.values.items);
    free(paths->scratch.touched.items);
    free(paths->scratch.order.items);
    map_deinit(&paths->children);
    free(paths->stacks.items);
    map_deinit(&paths->shared);
    free(paths->threads.items);
    free(paths->pending.items);
    free(paths);
}

static uint32_t process_name(const struct profile *profile, uint32_t thread)
{
    return profile->processes.items[profile->threads.items[thread].process].name;
}

static bool task_was_renamed(const struct paths *paths)
{
    const struct profile *profile = paths->profile;
    for (uint32_t i = 0; i < paths->threads.count; i++) {
        const struct thread_node *known = &paths->threads.items[i];
        if (known->pool && (known->name != profile->threads.items[i].name ||
                            known->process_name != process_name(profile, i)))
            return true;
    }
    return false;
}

static bool has_inlined_calls(const struct profile *profile)
{
    ARRAY_EACH (frame, &profile->frames)
        if (frame->spot_count > 1)
            return true;
    return false;
}

void paths_refresh(struct paths *paths, bool inlined)
{
    const struct profile *profile = paths->profile;
    bool lines_matter =
        inlined != paths->inlined || (inlined && paths->lines_epoch != profile->lines_epoch);
    if (paths->epoch != profile->epoch || paths->names_epoch != profile->names_epoch ||
        (lines_matter && has_inlined_calls(profile)) || task_was_renamed(paths))
        start_afresh(paths);
    paths->inlined = inlined;
    paths->epoch = profile->epoch;
    paths->names_epoch = profile->names_epoch;
    paths->lines_epoch = profile->lines_epoch;
    ARRAY_RESIZE(&paths->leaves, profile->sample_count);
    ARRAY_RESIZE(&paths->stacks, profile->stacks.count);
    ARRAY_RESIZE(&paths->threads, profile->threads.count);
}

/* Not the root, a process or a pool. */
static bool is_frame(const struct paths *paths, uint32_t node)
{
    return paths->nodes.items[paths->nodes.items[node].parent].parent;
}

/* Nodes are mostly made in a row, each below the last, so the way is seldom walked. */
static bool would_recur(struct paths *paths, uint32_t parent, uint32_t function)
{
    const struct path *nodes = paths->nodes.items;
    struct way *way = &paths->way;
    if (nodes[parent].recurs || !nodes[parent].parent)
        return nodes[parent].recurs;
    if (way->stamps.count < paths->profile->functions.count)
        ARRAY_RESIZE(&way->stamps, paths->profile->functions.count);
    if (way->node != parent) {
        way->stamp++;
        for (uint32_t node = parent; is_frame(paths, node); node = nodes[node].parent)
            way->stamps.items[nodes[node].function] = way->stamp;
    }
    bool recurs = way->stamps.items[function] == way->stamp;
    way->stamps.items[function] = way->stamp;
    way->node = (uint32_t)paths->nodes.count;
    return recurs;
}

uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t function)
{
    /* An only child is not in the map: most nodes are, and they save its memory and cache misses.
     */
    uint32_t sibling = paths->links.items[parent].first_child;
    uint32_t node = (uint32_t)paths->nodes.count;
    if (sibling) {
        uint32_t first = paths->nodes.items[sibling].function;
        if (first == function)
            return sibling;
        if (!paths->links.items[sibling].next_sibling)
            map_put(&paths->children, map_pair(parent, first), sibling);
        uint32_t known = (uint32_t)map_get(&paths->children, map_pair(parent, function));
        if (known)
            return known;
        map_put(&paths->children, map_pair(parent, function), node);
    }
    ARRAY_PUSH(&paths->nodes, {parent, function, would_recur(paths, parent, function)});
    ARRAY_PUSH(&paths->links, {0, sibling});
    paths->links.items[parent].first_child = node;
    return node;
}

/* A call of a function that is already on the way leads back to it. Unlike leaving out the
 * repeated frame, that keeps the running function and invents no call. */
static uint32_t collapsed_child(struct paths *paths, uint32_t parent, uint32_t function)
{
    for (uint32_t node = parent; is_frame(paths, node); node = paths->nodes.items[node].parent)
        if (paths->nodes.items[node].function == function)
            return node;
    return paths_child(paths, parent, function);
}

void paths_collapse(struct paths *paths)
{
    for (uint32_t node = (uint32_t)paths->collapsed.count; node < paths->nodes.count; node++) {
        struct path path = paths->nodes.items[node];
        ARRAY_PUSH(&paths->collapsed,
                   path.recurs
                       ? collapsed_child(paths, paths->collapsed.items[path.parent], path.function)
                       : node);
    }
}

/* "worker-12" and "worker-13" are both "worker-*". */
static char *pool_name(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem && strchr("0123456789", name[stem - 1]))
        stem--;
    return mem_printf("%.*s%s", (int)stem, name, stem < length ? "*" : "");
}

static uint32_t labelled_child(struct paths *paths, uint32_t parent, const char *label)
{
    return paths_child(
        paths, parent,
        profile_function(paths->profile, *label ? label : "[unknown]", 0, CODE_LABEL, false));
}

uint32_t paths_pool(struct paths *paths, uint32_t thread)
{
    struct thread_node *known = &paths->threads.items[thread];
    if (known->pool)
        return known->pool;
    const struct profile *profile = paths->profile;
    known->name = profile->threads.items[thread].name;
    known->process_name = process_name(profile, thread);
    const char *process = profile_text(profile, known->process_name);
    bool has_own_name = known->name && known->name != known->process_name;
    AUTO_FREE char *pool = has_own_name ? pool_name(profile_text(profile, known->name)) : NULL;
    known->pool = labelled_child(paths, labelled_child(paths, 0, process), pool ? pool : process);
    return known->pool;
}

static uint32_t known_node(const struct paths *paths, uint32_t pool, uint32_t stack)
{
    const struct stack_node *known = &paths->stacks.items[stack];
    if (!stack)
        return pool;
    if (known->pool == pool || !known->pool)
        return known->node;
    return (uint32_t)map_get(&paths->shared, map_pair(pool, stack));
}

static uint32_t add_frame(struct paths *paths, uint32_t node, const struct profile_frame *frame)
{
    node = paths_child(paths, node, frame->function);
    for (uint32_t i = 1; paths->inlined && i < frame->spot_count; i++)
        node =
            paths_child(paths, node, paths->profile->spots.items[frame->first_spot + i].function);
    return node;
}

uint32_t paths_leaf(struct paths *paths, const struct sample *sample)
{
    const struct profile *profile = paths->profile;
    uint32_t pool = paths_pool(paths, sample->thread), node;
    paths->pending.count = 0;
    for (uint32_t stack = sample->stack; !(node = known_node(paths, pool, stack));
         stack = profile->stacks.items[stack].parent)
        ARRAY_PUSH(&paths->pending, stack);
    while (paths->pending.count) {
        uint32_t stack = paths->pending.items[--paths->pending.count];
        node = add_frame(paths, node, &profile->frames.items[profile->stacks.items[stack].frame]);
        if (paths->stacks.items[stack].pool)
            map_put(&paths->shared, map_pair(pool, stack), node);
        else
            paths->stacks.items[stack] = (struct stack_node){pool, node};
    }
    return node;
}

static void index_range(struct paths *paths, size_t first, size_t last)
{
    for (size_t i = first; i < last; i++)
        if (!paths->leaves.items[i] && sample_has_stack(profile_sample(paths->profile, i)))
            paths->leaves.items[i] = paths_leaf(paths, profile_sample(paths->profile, i));
}

void paths_index(struct paths *paths, size_t first, size_t last)
{
    if (first > paths->indexed_last || last < paths->indexed_first)
        paths->indexed_first = paths->indexed_last = first;
    index_range(paths, first, paths->indexed_first);
    index_range(paths, paths->indexed_last, last);
    paths->indexed_first = MIN(paths->indexed_first, first);
    paths->indexed_last = MAX(paths->indexed_last, last);
}

void paths_extend(struct paths *paths)
{
    const struct profile *profile = paths->profile;
    while (paths->keys.count < profile->functions.count) {
        const struct profile_function *function = &profile->functions.items[paths->keys.count];
        ARRAY_PUSH(&paths->keys, query_text_key(profile_text(profile, function->name)) +
                                     (function->kind == CODE_LABEL));
    }
    ARRAY_RESIZE(&paths->scratch.values, paths->nodes.count);
    ARRAY_RESIZE(&paths->scratch.touched, paths->nodes.count);
}

/* Keeps `order` such that every node comes after its parent. */
void scratch_add(struct paths *paths, uint32_t node, uint64_t value)
{
    struct scratch *scratch = &paths->scratch;
    scratch->values.items[node] += value;
    size_t low = scratch->order.count;
    for (; !scratch->touched.items[node]; node = paths->nodes.items[node].parent) {
        scratch->touched.items[node] = true;
        ARRAY_PUSH(&scratch->order, node);
    }
    ARRAY_REVERSE(&scratch->order, low);
}

void scratch_sum(struct paths *paths)
{
    struct scratch *scratch = &paths->scratch;
    for (size_t i = scratch->order.count; i-- > 1;) {
        uint32_t node = scratch->order.items[i];
        scratch->values.items[paths->nodes.items[node].parent] += scratch->values.items[node];
    }
}

void scratch_clear(struct paths *paths, bool all)
{
    enum { NODES_PER_MISS = 16 };
    struct scratch *scratch = &paths->scratch;
    if (all || scratch->order.count * NODES_PER_MISS > scratch->values.count) {
        memset(scratch->values.items, 0, scratch->values.count * sizeof *scratch->values.items);
        memset(scratch->touched.items, 0, scratch->touched.count);
        scratch->order.count = 0;
    }
    ARRAY_EACH (node, &scratch->order) {
        scratch->values.items[*node] = 0;
        scratch->touched.items[*node] = false;
    }
    scratch->order.count = 0;
}
