/* Passes images and samplers through a header. It is both C and C++. */
#include <assert.h>

#include "access.h"

static float red_at(const spirlift_image *image, spirlift_sampler sampler, float x) {
    float at[4] = {x, 0.5f, 0, 0};
    float colour[4];
    assert(sample_2d_launch(spirlift_range_1d(1, 0), image, sampler, at, colour) == SPIRLIFT_OK);
    return colour[0];
}

int main(void) {
    float reds[2] = {4, 8};
    const spirlift_image row = spirlift_image_of(reds, SPIRLIFT_ORDER_R, SPIRLIFT_CHANNEL_FLOAT, 2, 1, 1);
    const spirlift_sampler nearest = SPIRLIFT_NORMALISED | SPIRLIFT_FILTER_NEAREST;
    assert(red_at(&row, SPIRLIFT_ADDRESS_CLAMP_TO_EDGE | SPIRLIFT_FILTER_LINEAR, 1.25f) == 7);
    assert(red_at(&row, nearest | SPIRLIFT_ADDRESS_REPEAT, 1.25f) == 4);
    assert(red_at(&row, nearest | SPIRLIFT_ADDRESS_MIRRORED_REPEAT, -0.75f) == 8);
    assert(red_at(&row, nearest | SPIRLIFT_ADDRESS_CLAMP, 1.25f) == 0);

    uint8_t bytes[2][3][2][4] = {{{{0}}}};
    const spirlift_image volume = spirlift_image_of(bytes, SPIRLIFT_ORDER_BGRA, SPIRLIFT_CHANNEL_UNORM8, 2, 3, 2);
    int32_t at[4] = {1, 2, 1, 0};
    float colour[4] = {1, 0, 0.2f, 2};
    assert(write_3d_launch(spirlift_range_1d(1, 0), &volume, at, colour) == SPIRLIFT_OK);
    assert(memcmp(bytes[1][2][1], "\x33\x00\xff\xff", 4) == 0);
    return 0;
}
