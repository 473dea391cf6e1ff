// The stand-ins compute on the CPU, in ordinary memory, and misbehave on request.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// fault does what the variable FAULT_<function> asks: abort, segv, hang, or return a number.
static int fault(const char *function) {
	char name[96];
	snprintf(name, sizeof name, "FAULT_%s", function);
	const char *what = getenv(name);
	if (!what) return 0;
	if (!strcmp(what, "abort")) {
		fprintf(stderr, "%s gives up\033[2J\n", function);
		abort();
	}
	if (!strcmp(what, "segv")) *(volatile int *)8 = 0;
	while (!strcmp(what, "hang")) pause();
	return atoi(what);
}

#define ENTER do { int code = fault(__func__); if (code) return code; } while (0)

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

static int create(void **handle) { *handle = calloc(1, 64); return 0; }

static int destroy(void *handle) { free(handle); return 0; }

__attribute__((constructor)) static void loaded(void) { fault("load_" LIBRARY); }
