/* Runs the launches in the file "jobs", and writes their buffers to "results", each followed by the
 * length that the file "printed" then has.
 *
 * A job is 64-bit words and counted bytes: the number of its kernel, its range, its block of
 * arguments, and for each buffer the offset of its pointer in that block and its contents. */
#include <stdio.h>

#include "headers.h"

enum { MOST_BUFFERS = 64 };

static FILE *jobs;

static void read_bytes(void *to, size_t size) {
    if (fread(to, 1, size, jobs) != size) exit(3);
}

static uint64_t read_word(void) {
    uint64_t word;
    read_bytes(&word, sizeof word);
    return word;
}

/* The memory is aligned for any OpenCL type, and is never freed. */
static char *read_block(uint64_t *size) {
    *size = read_word();
    char *block = (char *)(((uintptr_t)malloc(*size + 128) + 127) & ~(uintptr_t)127);
    read_bytes(block, *size);
    return block;
}

static spirlift_status launch(uint64_t kernel, void *args, spirlift_range range, FILE *printed) {
    spirlift_services services = {.context = printed};
#ifdef SPIRLIFT_PRINTF_V1
    services.print = spirlift_print_to_stream;
#endif
    switch (kernel) {
#define CASE(number, K) \
    case number:        \
        return K##_run_groups(args, range, 0, K##_num_groups(range), malloc(K##_scratch_size(args, range)), &services);
#include "cases.h"
    }
    exit(3);
}

int main(void) {
    FILE *results = fopen("results", "wb"), *printed = fopen("printed", "wb");
    jobs = fopen("jobs", "rb");
    if (!jobs || !results || !printed) return 3;
    for (uint64_t left = read_word(); left > 0; left--) {
        uint64_t kernel = read_word(), args_size, sizes[MOST_BUFFERS];
        spirlift_range range;
        read_bytes(&range, sizeof range);
        char *args = read_block(&args_size), *buffers[MOST_BUFFERS];
        const uint64_t count = read_word();
        if (count > MOST_BUFFERS) return 3;
        for (uint64_t i = 0; i < count; i++) {
            const uint64_t offset = read_word();
            buffers[i] = read_block(&sizes[i]);
            memcpy(args + offset, &buffers[i], sizeof buffers[i]);
        }
        const spirlift_status status = launch(kernel, args, range, printed);
        if (status != SPIRLIFT_OK) return 10 + status;
        for (uint64_t i = 0; i < count; i++) fwrite(buffers[i], 1, sizes[i], results);
        const uint64_t length = ftell(printed);
        fwrite(&length, sizeof length, 1, results);
    }
    return fclose(results) != 0 || fclose(printed) != 0;
}
