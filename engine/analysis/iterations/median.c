/* Selection by Hoare's partition. */
#include "engine/analysis/iterations/median.h"

#include "kernels/base/numbers.h"

int64_t tsw_nth_value(int64_t *values, size_t count, size_t place) {
    uint64_t random = count; /* any pivot gives the same answer; no order of times makes it slow */
    for (int64_t low = 0, high = (int64_t)count - 1; low < high;) {
        random = random * UINT64_C(6364136223846793005) + 1;
        const int64_t pivot = values[low + (int64_t)((random >> 32) % (uint64_t)(high - low + 1))];
        int64_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            const int64_t moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        if (right < (int64_t)place)
            low = left;
        if ((int64_t)place < left)
            high = right;
    }
    return values[place];
}

int64_t tsw_median(int64_t *values, size_t count) {
    return count ? tsw_nth_value(values, count, (count - 1) / 2) : 0;
}

int64_t tsw_median_deviation(int64_t *values, size_t count, int64_t median) {
    for (size_t i = 0; i < count; i++)
        values[i] = tsw_max(values[i], median) - tsw_min(values[i], median);
    return tsw_median(values, count);
}
