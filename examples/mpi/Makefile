SPIRLIFT ?= spirlift
MPICC ?= mpicc
CFLAGS ?= -O2 -Wall -Wextra

pi: main.c kernels.o kernels.h
	$(MPICC) $(CFLAGS) main.c kernels.o -o $@

kernels.o kernels.h &: ../pi.cl
	$(SPIRLIFT) build $< -o kernels.o --header kernels.h --depfile kernels.d

-include kernels.d
