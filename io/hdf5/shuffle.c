/* Byte transposition. Interleaving the two halves of an array rotates the bits of each index left
 * by one, so four rounds turn [cell of 16][byte] into [byte][cell of 16], and log2(width) rounds
 * turn it back. Every x86-64 and AArch64 processor interleaves in one instruction, so nothing needs
 * choosing at run time; elsewhere the compiler falls back to plain code. */
#include "io/hdf5/shuffle.h"

#include <string.h>

enum { LANES = 16, WIDEST = 8 };
typedef uint8_t lanes __attribute__((vector_size(LANES)));

#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif

#define UNROLLED _Pragma("GCC unroll 8") for
#define SPECIALISED __attribute__((always_inline)) static inline

SPECIALISED void interleave(lanes *v, size_t width, int rounds) {
    UNROLLED(int round = 0; round < rounds; round++) {
        lanes next[WIDEST];
        UNROLLED(size_t i = 0; i < width / 2; i++) {
            const lanes a = v[i], b = v[i + width / 2];
            next[2 * i] = PICK(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            next[2 * i + 1] =
                PICK(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED(size_t i = 0; i < width; i++) {
            v[i] = next[i];
        }
    }
}

SPECIALISED void split(const uint8_t *cells, size_t count, size_t width, uint8_t *planes) {
    size_t cell = 0;
    for (; cell + LANES <= count; cell += LANES) {
        lanes v[WIDEST];
        UNROLLED(size_t i = 0; i < width; i++) {
            memcpy(&v[i], cells + cell * width + i * LANES, LANES);
        }
        interleave(v, width, 4);
        UNROLLED(size_t byte = 0; byte < width; byte++) {
            memcpy(planes + byte * count + cell, &v[byte], LANES);
        }
    }
    for (; cell < count; cell++)
        for (size_t byte = 0; byte < width; byte++)
            planes[byte * count + cell] = cells[cell * width + byte];
}

SPECIALISED void join(const uint8_t *planes, size_t count, size_t width, size_t wanted,
                      uint8_t *cells) {
    size_t cell = 0;
    for (; cell + LANES <= wanted; cell += LANES) {
        lanes v[WIDEST];
        UNROLLED(size_t byte = 0; byte < width; byte++) {
            memcpy(&v[byte], planes + byte * count + cell, LANES);
        }
        interleave(v, width, __builtin_ctzl(width));
        UNROLLED(size_t i = 0; i < width; i++) {
            memcpy(cells + cell * width + i * LANES, &v[i], LANES);
        }
    }
    for (; cell < wanted; cell++)
        for (size_t byte = 0; byte < width; byte++)
            cells[cell * width + byte] = planes[byte * count + cell];
}

void tsw_shuffle(const void *cells, size_t count, size_t width, uint8_t *planes) {
    if (width == 8)
        split(cells, count, 8, planes);
    else if (width == 4)
        split(cells, count, 4, planes);
    else if (width == 2)
        split(cells, count, 2, planes);
    else
        memcpy(planes, cells, count);
}

void tsw_unshuffle(const uint8_t *planes, size_t count, size_t width, size_t wanted, void *cells) {
    if (width == 8)
        join(planes, count, 8, wanted, cells);
    else if (width == 4)
        join(planes, count, 4, wanted, cells);
    else if (width == 2)
        join(planes, count, 2, wanted, cells);
    else
        memcpy(cells, planes, wanted);
}
