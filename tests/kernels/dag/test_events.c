/* The event graph against a plain serial evaluation, on seeded graphs. */
#include "kernels/dag/events.h"
#include "tests/support/check.h"

enum { MERGE, QUEUE, BARRIER };
enum { WORK = 3000, EVENTS = 30000, MOST_INPUTS = 3, MOST_ROWS = EVENTS * MOST_INPUTS };

/* Vertices are numbered: work first, then events, whose inputs are earlier vertices. The vertex
 * after the last is never produced. */
static struct {
    uint64_t id[WORK + EVENTS + 1];
    int64_t stop_ns[WORK];
    tsw_firing expected[WORK + EVENTS + 1];
    uint64_t event[MOST_ROWS], precondition[MOST_ROWS], issuer[MOST_ROWS];
    int64_t performed_ns[MOST_ROWS];
    uint8_t kind[MOST_ROWS];
    size_t rows;
} g;

static bool is_later(tsw_firing a, tsw_firing b) {
    return a.ns != b.ns ? a.ns > b.ns : a.how != b.how ? a.how > b.how : a.source > b.source;
}

static size_t pick_input(uint64_t *seed, size_t vertex, size_t reach) {
    if (random_below(seed, 20000) == 0)
        return vertex; /* a cycle */
    return random_below(seed, 500) == 0
               ? WORK + EVENTS
               : vertex - 1 - random_below(seed, reach < vertex ? reach : vertex);
}

static void add_event(uint64_t *seed, size_t vertex, size_t reach) {
    const uint8_t kind = random_below(seed, 4) ? MERGE : QUEUE;
    const tsw_firing issued = {.ns = 1 + (int64_t)random_below(seed, vertex),
                               .source = 1 + random_below(seed, 9),
                               .how = TSW_FIRED_ISSUED};
    tsw_firing best = {0};
    bool partial = false, pending = false;
    g.expected[vertex].how = TSW_FIRED_PENDING;
    for (size_t inputs = 1 + random_below(seed, MOST_INPUTS); inputs > 0; inputs--, g.rows++) {
        const size_t from = pick_input(seed, vertex, reach);
        const tsw_firing input = g.expected[from];
        g.event[g.rows] = g.id[vertex];
        g.precondition[g.rows] = g.id[from];
        g.issuer[g.rows] = issued.source;
        g.performed_ns[g.rows] = issued.ns;
        g.kind[g.rows] = kind;
        pending |= input.how == TSW_FIRED_PENDING;
        partial |= input.how == TSW_FIRED_UNKNOWN || input.partial;
        if (input.how < TSW_FIRED_UNKNOWN &&
            (!best.how || is_later(input, best) == (kind == MERGE)))
            best = input;
    }
    if (pending)
        return;
    g.expected[vertex] = best.how && is_later(best, issued) ? best : issued;
    g.expected[vertex].partial = partial;
}

#define REVERSE(type, column)                             \
    for (size_t a = 0, b = g.rows - 1; a < b; a++, b--) { \
        const type moved = g.column[a];                   \
        g.column[a] = g.column[b];                        \
        g.column[b] = moved;                              \
    }

/* With a short reach the graph is deep; `backwards` lists each event before its inputs. */
static void make_graph(uint64_t seed, size_t reach, bool scattered_ids, bool backwards) {
    memset(&g, 0, sizeof g);
    for (size_t v = 0; v <= WORK + EVENTS; v++)
        g.id[v] = scattered_ids ? (v + 1) * UINT64_C(0x9e3779b97f4a7c15)
                                : UINT64_C(1) << 63 | v % 97 << 20 | (v / 97 + 1);
    for (size_t v = 0; v < WORK; v++) {
        g.stop_ns[v] = (int64_t)random_below(&seed, EVENTS);
        g.expected[v] =
            (tsw_firing){.ns = g.stop_ns[v], .source = 1000 + v, .how = TSW_FIRED_FINISHED};
    }
    g.expected[WORK + EVENTS].how = TSW_FIRED_UNKNOWN;
    for (size_t v = WORK; v < WORK + EVENTS; v++)
        add_event(&seed, v, reach);
    if (backwards) {
        REVERSE(uint64_t, event)
        REVERSE(uint64_t, precondition)
        REVERSE(uint64_t, issuer)
        REVERSE(int64_t, performed_ns)
        REVERSE(uint8_t, kind)
    }
}

TEST(every_event_fires_as_in_a_serial_evaluation) {
    size_t seen[TSW_FIRED_PENDING + 1] = {0};
    for (unsigned turn = 0; turn < 16; turn++) {
        make_graph(turn, turn & 1 ? 4 : EVENTS, turn & 2, turn & 4);
        tsw_budget budget = {.threads = turn & 8 ? 3 : 1};
        tsw_budget_bind(&budget);
        TSW_SCOPED(tsw_event_graph) graph = {g.id,    g.stop_ns,      WORK,     1000,
                                             g.event, g.precondition, g.issuer, g.performed_ns,
                                             g.kind,  g.rows,         QUEUE,    BARRIER};
        assert_ok(tsw_event_graph_index(&graph, NULL));
        assert_ok(tsw_event_graph_settle(&graph));
        tsw_budget_bind(NULL);
        for (size_t v = 0; v <= WORK + EVENTS; v++) {
            tsw_firing found;
            int64_t work;
            tsw_event_graph_firings(&graph, &g.id[v], 1, &found);
            tsw_event_graph_works(&graph, &g.id[v], 1, &work);
            assert_int_equal(work, v < WORK ? 1000 + (int64_t)v : -1);
            assert_int_equal(found.how, g.expected[v].how);
            assert_int_equal(found.ns, g.expected[v].ns);
            assert_int_equal(found.source, g.expected[v].source);
            assert_int_equal(found.partial, g.expected[v].partial);
            seen[found.how]++;
        }
    }
    assert_true(seen[TSW_FIRED_PENDING] > 1000 && seen[TSW_FIRED_ISSUED] > 1000);
}

TEST(ids_get_slots_of_their_own_without_much_waste) {
    enum { IDS = 200000 };
    static uint64_t ids[IDS];
    static bool taken[2 * IDS];
    for (uint64_t spacing = 1; spacing < 100; spacing *= 3) {
        const uint64_t families = spacing == 3 ? 20000 : 50;
        for (size_t i = 0; i < IDS; i++)
            ids[i] = i % 1000 ? UINT64_C(1) << 63 | i % families << 20 | i / families * spacing : 0;
        tsw_budget_bind(&(tsw_budget){.threads = 3});
        TSW_SCOPED(tsw_idrange) range = {0};
        assert_ok(tsw_idrange_build(&range, &(tsw_id_list){ids, IDS}, 1));
        tsw_budget_bind(NULL);
        assert_in_range(range.slots, 1, IDS + IDS / 2);
        assert_int_equal(range.gaps != NULL, spacing > 1);
        assert_int_equal(tsw_idrange_slot(&range, 12345), 0);
        memset(taken, 0, sizeof taken);
        for (size_t i = 0; i < IDS; i++) {
            const uint32_t slot = tsw_idrange_slot(&range, ids[i]);
            assert_in_range(slot, ids[i] != 0, ids[i] ? range.slots - 1 : 0);
            assert_false(taken[slot]);
            taken[slot] = slot != 0;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_fires_as_in_a_serial_evaluation),
        cmocka_unit_test(ids_get_slots_of_their_own_without_much_waste)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
