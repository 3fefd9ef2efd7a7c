/* Each location builds its own call tree. A path is known everywhere by a hash of the regions along
 * it, so rank 0 can merge the trees without seeing a span. */
#include "engine/analysis/time/call_paths.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"
#include "kernels/table/exchange.h"

// clang-format off
/* One call path on one location. */
#define TRACK_PATHS(C)                                                                            \
    C(U64, hash, ANY, "", "") C(U64, parent_hash, ANY, "", "") C(I32, kind, ANY, "", "")       \
    C(I32, track, ANY, "", "") TSW_VISIT_COLUMNS(C)
TSW_PRIVATE_TABLE(track_paths, TRACK_PATHS)
// clang-format on

typedef struct {
    const tsw_trace *trace;
    tsw_track_paths *parts; /* by track */
} all_trees;

/* Programs repeat themselves, so the path that came after this one last time is tried first. */
typedef struct {
    int32_t parent, kind, next_last_time;
} tree_node;

typedef struct {
    tsw_track_paths *found;
    tsw_map numbers;
    TSW_VEC(tree_node) nodes;
} tree;

typedef struct {
    int32_t span, path;
} frame;

static void tree_release(tree *t) {
    tsw_map_release(&t->numbers);
    tsw_free(t->nodes.items);
}

static tsw_status find_path(tree *t, int32_t parent, int32_t kind, int32_t track, int32_t *path) {
    int64_t number;
    TSW_TRY(tsw_map_number(&t->numbers, (uint64_t)(parent + 1) << 32 | (uint32_t)kind, &number));
    *path = (int32_t)number;
    if ((size_t)number < t->nodes.count)
        return TSW_OK;
    const uint64_t parent_hash = parent < 0 ? 0 : t->found->hash[parent];
    TSW_TRY(TSW_PUSH(&t->nodes, (tree_node){parent, kind, *path}));
    return tsw_track_paths_push(
        t->found,
        (tsw_track_paths_row){tsw_hash(&kind, sizeof kind, parent_hash), parent_hash, kind, track});
}

static tsw_status build_tree(void *context, size_t track) {
    const all_trees *f = context;
    const tsw_spans *spans = &f->trace->spans;
    const tsw_rows own = tsw_track_rows(spans->track, spans->rows, track);
    TSW_SCOPED(tree) t = {&f->parts[track]};
    TSW_LOCAL_VEC(frame, stack);
    int32_t path = -1;
    for (size_t row = own.begin; row < own.end; row++) {
        while (stack.count > 0 && stack.items[stack.count - 1].span != spans->parent[row])
            stack.count--;
        const int32_t parent = stack.count ? stack.items[stack.count - 1].path : -1, before = path;
        /* Computation is no call: it stays part of the region that holds it, if there is one. */
        if (f->trace->kinds.category[spans->kind[row]] != TSW_REGION) {
            if (parent >= 0)
                t.found->exclusive_ns[parent] =
                    tsw_add(t.found->exclusive_ns[parent], spans->running_ns[row]);
            TSW_TRY(TSW_PUSH(&stack, (frame){(int32_t)row, parent}));
            continue;
        }
        path = before < 0 ? -1 : t.nodes.items[before].next_last_time;
        if (path < 0 || t.nodes.items[path].parent != parent ||
            t.nodes.items[path].kind != spans->kind[row]) {
            TSW_TRY(find_path(&t, parent, spans->kind[row], (int32_t)track, &path));
            if (before >= 0)
                t.nodes.items[before].next_last_time = path;
        }
        TSW_TRY(TSW_PUSH(&stack, (frame){(int32_t)row, path}));
        tsw_track_paths *b = t.found;
        b->visits[path]++;
        b->inclusive_ns[path] =
            tsw_add(b->inclusive_ns[path], spans->stop_ns[row] - spans->start_ns[row]);
        b->exclusive_ns[path] = tsw_add(b->exclusive_ns[path], spans->running_ns[row]);
    }
    return TSW_OK;
}

/* Rank 0 gets every location's paths, by track, a parent before its children. */
static tsw_status gather_paths(tsw_job *job, tsw_track_paths *all) {
    const tsw_trace *trace = &job->model->trace;
    const size_t count = trace->tracks.rows;
    TSW_OWNED tsw_track_paths *parts = tsw_alloc(count, sizeof *parts);
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        parts[i] = TSW_EMPTY_TABLE(track_paths);
    tsw_status status = tsw_parallel_for(count, build_tree, &(all_trees){trace, parts});
    for (size_t i = 0; i < count; i++) {
        if (status == TSW_OK)
            status = tsw_table_append(&all->table, &parts[i].table);
        tsw_table_release(&parts[i].table);
    }
    TSW_TRY(status);
    return tsw_table_gather(&all->table, job->model->strings, job->comm);
}

typedef struct {
    int32_t parent, kind, depth;
    int32_t size;       /* of its subtree */
    int32_t place;      /* in preorder */
    int32_t next_place; /* for its next child */
} vertex;

/* Numbers the paths in preorder, with children in the order of their names, as kinds are. */
static tsw_status order_paths(vertex *v, size_t count) {
    TSW_OWNED int64_t *keys = tsw_alloc(count, sizeof *keys);
    TSW_OWNED uint32_t *order = tsw_alloc(count, sizeof *order);
    if (!keys || !order)
        return TSW_E_MEMORY;
    for (size_t i = count; i-- > 0;) {
        if (v[i].parent >= 0)
            v[v[i].parent].size += v[i].size;
        keys[i] = (int64_t)(v[i].parent + 1) << 32 | v[i].kind;
        order[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(keys, order, count));
    int32_t next_root = 0;
    for (size_t i = 0; i < count; i++) {
        vertex *child = &v[order[i]];
        int32_t *next = child->parent < 0 ? &next_root : &v[child->parent].next_place;
        child->depth = child->parent < 0 ? 0 : v[child->parent].depth + 1;
        child->place = *next;
        child->next_place = *next + 1;
        *next += child->size;
    }
    return TSW_OK;
}

/* Fills in the shape of call_paths, and gives each of the locations' paths its row there. */
static tsw_status merge_trees(tsw_model *model, const tsw_track_paths *found, int64_t *path_of) {
    TSW_SCOPED(tsw_map) numbers = {0};
    TSW_LOCAL_VEC(vertex, vertices);
    for (size_t i = 0; i < found->rows; i++) {
        const int32_t parent = (int32_t)tsw_map_get(&numbers, found->parent_hash[i]);
        TSW_TRY(tsw_map_number(&numbers, found->hash[i], &path_of[i]));
        if ((size_t)path_of[i] == vertices.count)
            TSW_TRY(TSW_PUSH(&vertices, (vertex){parent, found->kind[i], .size = 1}));
    }
    TSW_TRY(order_paths(vertices.items, vertices.count));
    tsw_call_paths *paths = &model->results.call_paths;
    TSW_TRY(tsw_table_resize(&paths->table, vertices.count));
    for (size_t i = 0; i < vertices.count; i++) {
        const vertex v = vertices.items[i];
        paths->path[v.place] = v.place;
        paths->parent[v.place] = v.parent < 0 ? -1 : vertices.items[v.parent].place;
        paths->depth[v.place] = v.depth;
        paths->name[v.place] = model->trace.kinds.name[v.kind];
    }
    for (size_t i = 0; i < found->rows; i++)
        path_of[i] = vertices.items[path_of[i]].place;
    return TSW_OK;
}

static void add_visits(tsw_region_stats_row *sum, const tsw_track_paths *found, size_t row) {
    sum->visits += found->visits[row];
    sum->inclusive_ns = tsw_add(sum->inclusive_ns, found->inclusive_ns[row]);
    sum->exclusive_ns = tsw_add(sum->exclusive_ns, found->exclusive_ns[row]);
}

/* A process that only records metrics has no track, and takes no share of the work. */
static int64_t working_nodes(const tsw_tracks *tracks) {
    int64_t count = 1;
    for (size_t track = 1; track < tracks->rows; track++)
        count += tracks->node[track] != tracks->node[track - 1];
    return count;
}

/* The rows are in order of track, and so of node. */
static tsw_region_stats_row total_of(const tsw_trace *trace, const tsw_track_paths *found,
                                     const uint32_t *rows, size_t count) {
    tsw_region_stats_row total = {trace->kinds.name[found->kind[rows[0]]], .max_node_ns = -1};
    int64_t node_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t node = trace->tracks.node[found->track[rows[i]]];
        if (i > 0 && node != trace->tracks.node[found->track[rows[i - 1]]])
            node_ns = 0;
        node_ns = tsw_add(node_ns, found->exclusive_ns[rows[i]]);
        if (node_ns > total.max_node_ns) {
            total.max_node_ns = node_ns;
            total.max_node = node;
        }
        add_visits(&total, found, rows[i]);
    }
    return total;
}

static tsw_status put_path(tsw_model *model, const tsw_track_paths *found, int64_t path,
                           const uint32_t *rows, size_t count) {
    const tsw_tracks *tracks = &model->trace.tracks;
    const tsw_region_stats_row total = total_of(&model->trace, found, rows, count);
    const tsw_call_paths *paths = &model->results.call_paths;
    paths->visits[path] = total.visits;
    paths->inclusive_ns[path] = total.inclusive_ns;
    paths->exclusive_ns[path] = total.exclusive_ns;
    paths->max_node_ns[path] = total.max_node_ns;
    paths->max_node[path] = total.max_node;
    for (size_t i = 0; i < count; i++) {
        const tsw_track_paths_row b = tsw_track_paths_get(found, rows[i]);
        TSW_TRY(tsw_call_path_locations_push(
            &model->results.call_path_locations,
            (tsw_call_path_locations_row){(int32_t)path, tracks->node[b.track], tracks->id[b.track],
                                          b.visits, b.inclusive_ns, b.exclusive_ns}));
    }
    return TSW_OK;
}

static tsw_status put_region(tsw_model *model, const tsw_track_paths *found, int64_t kind,
                             const uint32_t *rows, size_t count) {
    const tsw_trace *trace = &model->trace;
    for (size_t i = 0; i < count;) {
        const int32_t track = found->track[rows[i]];
        tsw_region_stats_row sum = {0};
        for (; i < count && found->track[rows[i]] == track; i++)
            add_visits(&sum, found, rows[i]);
        TSW_TRY(tsw_region_locations_push(
            &model->results.region_locations,
            (tsw_region_locations_row){trace->kinds.name[kind], trace->tracks.node[track],
                                       trace->tracks.id[track], sum.visits, sum.inclusive_ns,
                                       sum.exclusive_ns}));
    }
    return tsw_region_stats_push(&model->results.regions, total_of(trace, found, rows, count));
}

typedef tsw_status (*group_writer)(tsw_model *model, const tsw_track_paths *found, int64_t key,
                                   const uint32_t *rows, size_t count);

static tsw_status put_groups(tsw_model *model, const tsw_track_paths *found, int64_t *keys,
                             group_writer put) {
    TSW_OWNED uint32_t *rows = tsw_alloc(found->rows, sizeof *rows);
    if (!rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < found->rows; i++)
        rows[i] = (uint32_t)i;
    TSW_TRY(tsw_sort_pairs(keys, rows, found->rows));
    for (size_t first = 0, end = 0; first < found->rows; first = end) {
        while (end < found->rows && keys[end] == keys[first])
            end++;
        TSW_TRY(put(model, found, keys[first], rows + first, end - first));
    }
    return TSW_OK;
}

tsw_status tsw_profile_call_paths(tsw_job *job) {
    TSW_LOCAL_TABLE(track_paths, found);
    TSW_TRY(gather_paths(job, &found));
    TSW_OWNED int64_t *keys = tsw_alloc(found.rows, sizeof *keys);
    if (!keys)
        return TSW_E_MEMORY;
    TSW_TRY(merge_trees(job->model, &found, keys));
    TSW_TRY(put_groups(job->model, &found, keys, put_path));
    for (size_t i = 0; i < found.rows; i++)
        keys[i] = found.kind[i];
    TSW_TRY(put_groups(job->model, &found, keys, put_region));
    const int64_t nodes = working_nodes(&job->model->trace.tracks);
    const tsw_call_paths *paths = &job->model->results.call_paths;
    const tsw_region_stats *regions = &job->model->results.regions;
    for (size_t i = 0; i < paths->rows; i++)
        paths->imbalance_ns[i] = paths->max_node_ns[i] - paths->exclusive_ns[i] / nodes;
    for (size_t i = 0; i < regions->rows; i++)
        regions->imbalance_ns[i] = regions->max_node_ns[i] - regions->exclusive_ns[i] / nodes;
    return TSW_OK;
}
