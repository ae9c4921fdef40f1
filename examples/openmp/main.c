/* Computes pi, with OpenMP dealing out the work-groups of one launch. */
#include <stdio.h>

#include "kernels.h"

enum { GROUPS = 4096, GROUP_SIZE = 256, CHUNK = 64 };

int main(void) {
    static double shares[GROUPS];
    const spirlift_range range = spirlift_range_1d(GROUPS * GROUP_SIZE, GROUP_SIZE);
    const pi_args args = {.shares = shares, .partial = GROUP_SIZE * sizeof(double)};
    int failed = 0;

#pragma omp parallel reduction(| : failed)
    {
        void *scratch = malloc(pi_scratch_size(&args, range));
#pragma omp for schedule(dynamic)
        for (int first = 0; first < GROUPS; first += CHUNK)
            failed |= pi_run_groups(&args, range, first, first + CHUNK, scratch, NULL) != SPIRLIFT_OK;
        free(scratch);
    }
    if (failed) {
        fprintf(stderr, "the CPU is too old, or memory ran out\n");
        return 1;
    }

    double pi = 0;
    for (int group = 0; group < GROUPS; group++) pi += shares[group];
    printf("pi = %.10f\n", pi);
    return 0;
}
