/* Runs collective code on several ranks within one process: a rank is a thread with its own model.
 * cmocka's assertions work only on the main thread, so a rank reports through its status. */
#ifndef TSW_TESTS_SUPPORT_RANKS_H
#define TSW_TESTS_SUPPORT_RANKS_H

#include "kernels/base/numbers.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <stdio.h>

enum { MOST_RANKS = 16 };

typedef tsw_status (*rank_body)(tsw_job *job, void *context);

typedef struct {
    pthread_barrier_t barrier;
    const void *offered[MOST_RANKS];
    rank_body body;
    void *context;
} rank_world;

typedef struct {
    tsw_comm comm;
    tsw_status status;
    char message[TSW_MESSAGE_BYTES];
} rank_thread;

static inline void ranks_reduce(tsw_comm *comm, tsw_reduce_op op, int64_t *values, size_t count) {
    rank_world *world = comm->transport;
    world->offered[comm->rank] = values;
    pthread_barrier_wait(&world->barrier);
    for (size_t i = 0; comm->rank == 0 && i < count; i++) {
        for (int r = 1; r < comm->size; r++) {
            const int64_t other = ((const int64_t *)world->offered[r])[i];
            values[i] = op == TSW_REDUCE_MIN   ? tsw_min(values[i], other)
                        : op == TSW_REDUCE_MAX ? tsw_max(values[i], other)
                                               : (int64_t)((uint64_t)values[i] + (uint64_t)other);
        }
        for (int r = 1; r < comm->size; r++)
            ((int64_t *)world->offered[r])[i] = values[i];
    }
    pthread_barrier_wait(&world->barrier);
}

static inline void ranks_transfer(tsw_comm *comm, const tsw_view *out, const tsw_view *in) {
    rank_world *world = comm->transport;
    world->offered[comm->rank] = out;
    pthread_barrier_wait(&world->barrier);
    for (int r = 0; r < comm->size; r++)
        if (in[r].size > 0)
            memcpy(in[r].data, ((const tsw_view *)world->offered[r])[comm->rank].data, in[r].size);
    pthread_barrier_wait(&world->barrier);
}

static inline void *rank_main(void *argument) {
    rank_thread *self = argument;
    const rank_world *world = self->comm.transport;
    tsw_model model = {0};
    const tsw_settings settings = {.force = true};
    tsw_job job = {.model = &model, .settings = &settings, .comm = &self->comm};
    tsw_status status = tsw_model_init(&model);
    if (status == TSW_OK)
        status = world->body(&job, world->context);
    self->status = tsw_comm_agree(&self->comm, status);
    (void)snprintf(self->message, sizeof self->message, "%s", tsw_message());
    tsw_model_release(&model);
    return NULL;
}

/* Returns the status that all ranks ended with, and sets the message. */
static inline tsw_status run_on_ranks(int size, rank_body body, void *context) {
    rank_world world = {.body = body, .context = context};
    rank_thread ranks[MOST_RANKS];
    pthread_t threads[MOST_RANKS];
    assert_in_range(size, 1, MOST_RANKS);
    pthread_barrier_init(&world.barrier, NULL, (unsigned)size);
    for (int r = 0; r < size; r++) {
        ranks[r] =
            (rank_thread){.comm = {r, size, ranks_reduce, ranks_transfer, .transport = &world}};
        assert_int_equal(pthread_create(&threads[r], NULL, rank_main, &ranks[r]), 0);
    }
    for (int r = 0; r < size; r++)
        pthread_join(threads[r], NULL);
    pthread_barrier_destroy(&world.barrier);
    for (int r = 1; r < size; r++)
        assert_int_equal(ranks[r].status, ranks[0].status);
    tsw_message_set("%s", ranks[0].message);
    return ranks[0].status;
}

#endif
