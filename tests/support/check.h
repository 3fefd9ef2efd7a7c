/* What the unit tests share: cmocka, a seeded generator, and a one-process job. */
#ifndef TSW_TESTS_SUPPORT_CHECK_H
#define TSW_TESTS_SUPPORT_CHECK_H

#include "io/model/job.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_ok(call)                               \
    do {                                              \
        if ((call) != TSW_OK) {                       \
            fail_msg("%s: %s", #call, tsw_message()); \
            abort();                                  \
        }                                             \
    } while (0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A linear congruential generator, of which only the good upper bits are used. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint64_t)(((unsigned __int128)*seed * limit) >> 64);
}

/* TSW_SCOPED(fixture) f = {0}; fixture_start(&f, threads); then use &f.job and f.model. */
typedef struct {
    tsw_model model;
    tsw_settings settings;
    tsw_comm comm;
    tsw_budget budget;
    tsw_job job;
} fixture;

static inline void fixture_start(fixture *f, int threads) {
    f->budget.threads = threads;
    f->comm.size = 1;
    f->job = (tsw_job){.model = &f->model, .settings = &f->settings, .comm = &f->comm};
    tsw_budget_bind(&f->budget);
    assert_ok(tsw_model_init(&f->model));
}

static inline void fixture_release(fixture *f) {
    tsw_model_release(&f->model);
    tsw_budget_bind(NULL);
}

#endif
