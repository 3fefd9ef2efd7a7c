/* The shuffle against its definition, and our deflate streams against zlib's inflater. */
#include "io/file/deflate.h"
#include "io/hdf5/shuffle.h"
#include "tests/support/check.h"

#include <zlib.h>

enum { MOST = 70000, SHAPES = 9 };

TEST(shuffle_matches_its_definition) {
    static uint8_t cells[8 * 200], planes[sizeof cells], back[sizeof cells + 1];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof cells; i++)
        cells[i] = (uint8_t)(1 + random_below(&seed, 255));
    for (size_t width = 1; width <= 8; width *= 2) {
        for (size_t count = 0; count <= 200; count++) {
            tsw_shuffle(cells, count, width, planes);
            for (size_t i = 0; i < count * width; i++)
                assert_int_equal(planes[i % width * count + i / width], cells[i]);
            const size_t wanted = random_below(&seed, count + 1);
            memset(back, 0, sizeof back);
            tsw_unshuffle(planes, count, width, wanted, back);
            assert_memory_equal(back, cells, wanted * width);
            assert_int_equal(back[wanted * width], 0);
        }
    }
}

static void fill(uint8_t *plane, size_t size, uint64_t shape, uint64_t *seed) {
    uint8_t byte = (uint8_t)random_below(seed, 256);
    for (size_t i = 0; i < size; i++) {
        const uint8_t noise = (uint8_t)random_below(seed, 256);
        if (shape >= 1 && shape <= 3) /* runs of about 3, 30 and 300 */
            byte = random_below(seed, shape == 1 ? 3 : shape == 2 ? 30 : 300) ? byte : noise;
        else if (shape == 4)
            byte = noise;
        else if (shape == 5) /* so skewed that a plain Huffman code would be too deep */
            byte = (uint8_t)__builtin_ctzll(random_below(seed, 1 << 20) | 1 << 20);
        else if (shape == 6)
            byte = (uint8_t)(i % 97);
        else if (shape == 7) /* a sample of its start misleads */
            byte = i < size / 2 ? noise % 16 : noise;
        else if (shape == 8)
            byte = i % 4096 < 3000 ? 0 : noise;
        plane[i] = byte;
    }
}

TEST(zlib_reads_what_we_write) {
    static uint8_t data[3 * MOST], back[sizeof data];
    TSW_SCOPED(tsw_bytes) scratch = {0};
    uint64_t seed = 2;
    for (size_t round = 0; round < 900; round++) {
        const size_t size = round < 600 ? round : random_below(&seed, MOST), total = 3 * size;
        for (size_t plane = 0; plane < 3; plane++)
            fill(data + plane * size, size, random_below(&seed, SHAPES), &seed);
        TSW_SCOPED(tsw_bytes) packed = {0};
        assert_ok(round % 5 ? tsw_deflate_planes(data, size, 3, &scratch, &packed)
                            : tsw_deflate(data, total, &packed));
        uLongf got = sizeof back;
        assert_int_equal(uncompress(back, &got, (const Bytef *)packed.data, packed.size), Z_OK);
        assert_int_equal(got, total);
        assert_memory_equal(back, data, total);
        memset(back, 0, total);
        assert_true(tsw_undeflate(packed.data, packed.size, back, total));
        assert_memory_equal(back, data, total);
    }
}

TEST(each_shape_packs_about_as_well_as_with_zlib) {
    static uint8_t data[1 << 15], theirs[2 * sizeof data];
    uint64_t seed = 3;
    for (uint64_t shape = 0; shape < SHAPES; shape++) {
        fill(data, sizeof data, shape, &seed);
        TSW_SCOPED(tsw_bytes) packed = {0};
        assert_ok(tsw_deflate(data, sizeof data, &packed));
        uLongf size = sizeof theirs;
        assert_int_equal(compress2(theirs, &size, data, sizeof data, 1), Z_OK);
        assert_in_range(packed.size, 1,
                        size + sizeof data / 7); /* a literal costs at least a bit */
    }
}

TEST(a_damaged_stream_is_refused) {
    static uint8_t data[3000], back[sizeof data + 1];
    uint64_t seed = 4;
    fill(data, sizeof data, 1, &seed);
    TSW_SCOPED(tsw_bytes) packed = {0};
    assert_ok(tsw_deflate(data, sizeof data, &packed));
    assert_false(tsw_undeflate(packed.data, packed.size, back, sizeof data - 1));
    assert_false(tsw_undeflate(packed.data, packed.size, back, sizeof data + 1));
    for (size_t cut = 0; cut < packed.size; cut++)
        assert_false(tsw_undeflate(packed.data, cut, back, sizeof data));
    packed.data[packed.size - 1] ^= 1;
    assert_false(tsw_undeflate(packed.data, packed.size, back, sizeof data));
}

TEST(old_bytes_in_the_scratch_space_do_not_narrow_the_window) {
    enum { PERIOD = 256, SCRATCH = 1 << 20 };
    static uint8_t data[1 << 15];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)(i % PERIOD);
    for (uint16_t old = 0; old < 16; old++) {
        TSW_SCOPED(tsw_bytes) scratch = {0};
        TSW_SCOPED(tsw_bytes) packed = {0};
        uint16_t *space = tsw_bytes_extend(&scratch, SCRATCH);
        assert_non_null(space);
        for (size_t i = 0; i < SCRATCH / sizeof *space; i++)
            space[i] = old;
        assert_ok(tsw_deflate_planes(data, sizeof data, 1, &scratch, &packed));
        assert_in_range(packed.size, PERIOD, sizeof data / 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffle_matches_its_definition),
        cmocka_unit_test(zlib_reads_what_we_write),
        cmocka_unit_test(each_shape_packs_about_as_well_as_with_zlib),
        cmocka_unit_test(a_damaged_stream_is_refused),
        cmocka_unit_test(old_bytes_in_the_scratch_space_do_not_narrow_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
