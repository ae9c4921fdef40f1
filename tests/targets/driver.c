/* Runs the launches in the file "jobs", and writes their buffers to "results".
 *
 * A job is 64-bit words and padded bytes: the position of its entry, its range, its block of
 * arguments, and for each buffer the offset of its pointer in that block and its contents. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void entry(const void *args, const uint64_t *range, uint64_t first_group,
                   uint64_t end_group, void *scratch, const void *services);

/* Declares the kernels, and lists them in `entries`. */
#include "entries.h"

enum { SCRATCH_BYTES = 64 << 20, MOST_BUFFERS = 64 };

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

int main(void) {
    FILE *results = fopen("results", "wb");
    void *scratch = malloc(SCRATCH_BYTES);
    jobs = fopen("jobs", "rb");
    if (!jobs || !results || !scratch) return 3;
    for (uint64_t left = read_word(); left > 0; left--) {
        uint64_t position = read_word(), range[10], args_size, groups = 1, sizes[MOST_BUFFERS];
        read_bytes(range, sizeof range);
        char *args = read_block(&args_size), *buffers[MOST_BUFFERS];
        uint64_t count = read_word();
        if (count > MOST_BUFFERS) return 3;
        for (uint64_t i = 0; i < count; i++) {
            uint64_t offset = read_word();
            buffers[i] = read_block(&sizes[i]);
            memcpy(args + offset, &buffers[i], sizeof buffers[i]);
        }
        for (int d = 0; d < 3; d++) groups *= (range[1 + d] + range[4 + d] - 1) / range[4 + d];
        entries[position](args, range, 0, groups, scratch, NULL);
        for (uint64_t i = 0; i < count; i++) fwrite(buffers[i], 1, sizes[i], results);
    }
    return fclose(results) != 0;
}
