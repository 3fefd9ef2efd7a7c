/* Writes the trace of an imaginary MPI program, and its right answers, which follow by arithmetic.
 *
 * In each step every rank runs some kernels, sends to its right, receives from its left and joins
 * an allreduce. One rank, a different one each time, first does extra work. */
#include <otf2/otf2.h>

#include <otf2/OTF2_Pthread_Locks.h>

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char usage[] =
    "usage: generate-otf2 [--locations 64] [--events 1e6] [--kernels 4] [--skew-us 0] DIR\n"
    "Writes DIR/traces.otf2 and DIR/expected.json. A step has 12 events, and 2 more for each\n"
    "kernel. With --skew-us, each rank's clock is ahead by up to that much.\n";

enum { MAIN, STEP, EXTRA, SEND, RECEIVE, ALLREDUCE, FIRST_KERNEL };
static const char *const names[] = {"main",          "step", "extra_work", "MPI_Send", "MPI_Recv",
                                    "MPI_Allreduce", "flux", "update",     "norm",     "halo"};
enum { KERNEL_NAMES = COUNT(names) - FIRST_KERNEL };

/* In nanoseconds, but for the last. */
enum { KERNEL = 2000, JITTER = 512, EXTRA_WORK = 50000, CALL = 200, MESSAGE_BYTES = 4096 };

typedef struct {
    uint64_t locations, events, kernels, skew_us;
    uint64_t steps, period;
} plan;

static void check(OTF2_ErrorCode code) {
    if (code != OTF2_SUCCESS)
        exit(EXIT_FAILURE); /* libotf2 has said why */
}

static uint64_t scramble(uint64_t value) {
    return (value + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static uint64_t clock_ahead(const plan *p, uint64_t rank) {
    return scramble(rank) % (p->skew_us * 1000 + 1);
}

static void visit(OTF2_EvtWriter *writer, uint64_t start, uint64_t stop, OTF2_RegionRef region) {
    check(OTF2_EvtWriter_Enter(writer, NULL, start, region));
    check(OTF2_EvtWriter_Leave(writer, NULL, stop, region));
}

static void write_step(OTF2_EvtWriter *w, const plan *p, uint32_t rank, uint64_t step) {
    const uint32_t ranks = (uint32_t)p->locations, slow = (uint32_t)(step % ranks);
    const uint32_t left = (rank + ranks - 1) % ranks, tag = (uint32_t)(step % 1000);
    const uint64_t start = clock_ahead(p, rank) + step * p->period;
    uint64_t t = start;
    check(OTF2_EvtWriter_Enter(w, NULL, t, STEP));
    if (rank == slow) {
        visit(w, t, t + EXTRA_WORK, EXTRA);
        t += EXTRA_WORK;
    }
    for (uint64_t k = 0; k < p->kernels; k++, t += KERNEL)
        visit(w, t, t + KERNEL - scramble(t - clock_ahead(p, rank) + rank) % JITTER,
              FIRST_KERNEL + k % KERNEL_NAMES);
    check(OTF2_EvtWriter_Enter(w, NULL, t, SEND));
    check(OTF2_EvtWriter_MpiSend(w, NULL, t, (rank + 1) % ranks, 0, tag, MESSAGE_BYTES));
    check(OTF2_EvtWriter_Leave(w, NULL, t += CALL, SEND));
    check(OTF2_EvtWriter_Enter(w, NULL, t, RECEIVE));
    t += CALL + (left == slow ? EXTRA_WORK : 0);
    check(OTF2_EvtWriter_MpiRecv(w, NULL, t, left, 0, tag, MESSAGE_BYTES));
    check(OTF2_EvtWriter_Leave(w, NULL, t, RECEIVE));
    check(OTF2_EvtWriter_Enter(w, NULL, t, ALLREDUCE));
    check(OTF2_EvtWriter_MpiCollectiveBegin(w, NULL, t));
    t = start + p->period;
    check(OTF2_EvtWriter_MpiCollectiveEnd(w, NULL, t, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                          OTF2_COLLECTIVE_ROOT_NONE, 8, 8));
    check(OTF2_EvtWriter_Leave(w, NULL, t, ALLREDUCE));
    check(OTF2_EvtWriter_Leave(w, NULL, t, STEP));
}

static uint64_t write_location(OTF2_Archive *archive, const plan *p, uint32_t rank) {
    OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, rank);
    uint64_t events = 0;
    check(OTF2_EvtWriter_Enter(writer, NULL, clock_ahead(p, rank), MAIN));
    for (uint64_t step = 0; step < p->steps; step++)
        write_step(writer, p, rank, step);
    check(OTF2_EvtWriter_Leave(writer, NULL, clock_ahead(p, rank) + p->steps * p->period, MAIN));
    check(OTF2_EvtWriter_GetNumberOfEvents(writer, &events));
    check(OTF2_Archive_CloseEvtWriter(archive, writer));
    check(OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank)));
    return events;
}

/* `members` comes with each location's number of events. */
static void write_definitions(OTF2_GlobalDefWriter *w, const plan *p, uint64_t *members) {
    const OTF2_StringRef none = COUNT(names), world = none + 1;
    const uint32_t ranks = (uint32_t)p->locations;
    check(OTF2_GlobalDefWriter_WriteClockProperties(
        w, 1000000000, 0, p->steps * p->period + p->skew_us * 1000, OTF2_UNDEFINED_TIMESTAMP));
    for (uint32_t i = 0; i < COUNT(names); i++)
        check(OTF2_GlobalDefWriter_WriteString(w, i, names[i]));
    check(OTF2_GlobalDefWriter_WriteString(w, none, ""));
    check(OTF2_GlobalDefWriter_WriteString(w, world, "MPI_COMM_WORLD"));
    for (uint32_t i = 0; i < COUNT(names); i++)
        check(OTF2_GlobalDefWriter_WriteRegion(
            w, i, i, i, none, OTF2_REGION_ROLE_FUNCTION,
            i >= SEND && i <= ALLREDUCE ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER, 0, none, 0, 0));
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(w, 0, none, none,
                                                   OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t rank = 0; rank < ranks; rank++) {
        char name[32];
        (void)snprintf(name, sizeof name, "Rank %" PRIu32, rank);
        check(OTF2_GlobalDefWriter_WriteString(w, world + 1 + rank, name));
        check(OTF2_GlobalDefWriter_WriteLocationGroup(w, rank, world + 1 + rank,
                                                      OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                      OTF2_UNDEFINED_LOCATION_GROUP));
        check(OTF2_GlobalDefWriter_WriteLocation(
            w, rank, world + 1 + rank, OTF2_LOCATION_TYPE_CPU_THREAD, members[rank], rank));
        members[rank] = rank;
    }
    check(OTF2_GlobalDefWriter_WriteGroup(w, 0, none, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                          OTF2_PARADIGM_MPI, 0, ranks, members));
    check(OTF2_GlobalDefWriter_WriteGroup(w, 1, none, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                          0, ranks, members));
    check(OTF2_GlobalDefWriter_WriteComm(w, 0, world, 1, OTF2_UNDEFINED_COMM, 0));
}

/* The slow rank's right neighbour waits for its message, and all others for those two. */
static bool write_answers(const plan *p, const char *folder, uint64_t events) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/expected.json", folder);
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    (void)fprintf(file,
                  "{\"events\": %" PRIu64 ", \"messages\": %" PRIu64
                  ", \"late_sender_ns\": %" PRIu64 ", \"collective_ns\": %" PRIu64
                  ", \"critical_extra_work_ns\": %" PRIu64 "}\n",
                  events, p->steps * p->locations, p->steps * (EXTRA_WORK - CALL),
                  p->steps * (p->locations - 2) * EXTRA_WORK, p->steps * EXTRA_WORK);
    return fclose(file) == 0;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final) {
    (void)context, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

static bool parse(int count, char **arguments, plan *p) {
    const struct {
        const char *flag;
        uint64_t *value;
    } options[] = {{"--locations", &p->locations},
                   {"--events", &p->events},
                   {"--kernels", &p->kernels},
                   {"--skew-us", &p->skew_us}};
    for (int i = 1; i < count - 1; i += 2) {
        size_t option = 0;
        while (option < COUNT(options) && strcmp(arguments[i], options[option].flag) != 0)
            option++;
        char *end;
        const double value = strtod(arguments[i + 1], &end);
        if (option == COUNT(options) || *end || !(value >= 0 && value < 1e12))
            return false;
        *options[option].value = (uint64_t)value;
    }
    return count % 2 == 0 && arguments[count - 1][0] != '-' && p->locations >= 2 &&
           p->locations <= 1 << 16;
}

int main(int count, char **arguments) {
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    plan p = {.locations = 64, .events = 1000000, .kernels = 4};
    if (!parse(count, arguments, &p)) {
        (void)fputs(usage, stderr);
        return 2;
    }
    p.steps =
        (p.events + p.locations * (12 + 2 * p.kernels) - 1) / (p.locations * (12 + 2 * p.kernels));
    p.period = EXTRA_WORK + p.kernels * KERNEL + 3 * (uint64_t)CALL;
    OTF2_Archive *archive = OTF2_Archive_Open(
        arguments[count - 1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
        OTF2_CHUNK_SIZE_EVENTS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    check(OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    check(OTF2_Pthread_Archive_SetLockingCallbacks(archive, NULL));
    check(OTF2_Archive_OpenEvtFiles(archive));
    check(OTF2_Archive_OpenDefFiles(archive));
    uint64_t *events = calloc(p.locations, sizeof *events), total = 0;
    if (!events)
        return EXIT_FAILURE;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
    for (uint64_t rank = 0; rank < p.locations; rank++)
        total += events[rank] = write_location(archive, &p, (uint32_t)rank);
    check(OTF2_Archive_CloseEvtFiles(archive));
    check(OTF2_Archive_CloseDefFiles(archive));
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), &p, events);
    check(OTF2_Archive_Close(archive));
    free(events);
    return write_answers(&p, arguments[count - 1], total) ? EXIT_SUCCESS : EXIT_FAILURE;
}
