/* Computes pi, with OpenMP dealing out the work-groups of one launch. */
#include <stdio.h>

#include "kernels.h"

enum { GROUPS = 4096, GROUP_SIZE = 256, CHUNK = 64 };

int main(void) {
    static double shares[GROUPS];
    const spirlift_range range = spirlift_range_1d(GROUPS * GROUP_SIZE, GROUP_SIZE);
    const pi_args args = {.shares = shares, .partial = GROUP_SIZE * sizeof(double)};
    int status = SPIRLIFT_OK;

#pragma omp parallel reduction(max : status)
    {
        void *scratch = malloc(pi_scratch_size(&args, range));
#pragma omp for schedule(dynamic)
        for (int first = 0; first < GROUPS; first += CHUNK)
            if (status == SPIRLIFT_OK) status = pi_run_groups(&args, range, first, first + CHUNK, scratch, NULL);
        free(scratch);
    }
    if (status != SPIRLIFT_OK) {
        fprintf(stderr, "the launch failed with status %d\n", status);
        return 1;
    }

    double pi = 0;
    for (int group = 0; group < GROUPS; group++) pi += shares[group];
    printf("pi = %.10f\n", pi);
    return 0;
}
