/* Gives each case its inputs from the standard input, and writes what it stores. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void repeat(void (*function)(char *, char *), int trials) {
    char input[BYTES], output[BYTES];
    for (; trials > 0; trials--) {
        if (fread(input, BYTES, 1, stdin) != 1) exit(1);
        memset(output, UNTOUCHED, BYTES);
        function(input, output);
        fwrite(output, BYTES, 1, stdout);
    }
}

int main(void) {
#include "calls.h"
}
