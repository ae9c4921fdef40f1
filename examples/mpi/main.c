/* Computes pi, with each MPI rank running a slice of the work-groups of one launch. */
#include <mpi.h>
#include <stdio.h>

#include "kernels.h"

enum { GROUPS = 4096, GROUP_SIZE = 256 };

int main(int argc, char **argv) {
    static double shares[GROUPS];
    const spirlift_range range = spirlift_range_1d(GROUPS * GROUP_SIZE, GROUP_SIZE);
    const pi_args args = {.shares = shares, .partial = GROUP_SIZE * sizeof(double)};
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* Every rank sees the whole range, so ids and sizes are those of a single launch. */
    const uint64_t groups = pi_num_groups(range);
    const uint64_t first = groups * rank / ranks, end = groups * (rank + 1) / ranks;
    void *scratch = malloc(pi_scratch_size(&args, range));
    const spirlift_status status = pi_run_groups(&args, range, first, end, scratch, NULL);
    free(scratch);
    if (status != SPIRLIFT_OK) MPI_Abort(MPI_COMM_WORLD, status);

    double mine = 0, pi = 0;
    for (uint64_t group = first; group < end; group++) mine += shares[group];
    MPI_Reduce(&mine, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("pi = %.10f\n", pi);
    return MPI_Finalize();
}
