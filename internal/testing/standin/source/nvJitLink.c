#include "common.h"

int __nvJitLinkCreate_13_0(void **handle, unsigned count, char **options) { return create(handle); }
int nvJitLinkCreate(void **handle, unsigned count, char **options) { ENTER; return create(handle); }
int nvJitLinkAddData(char *handle, int kind, char *data, size_t size, char *name) { snprintf(handle, 64, "%s", name); return 0; }
int nvJitLinkComplete(char *handle) { return 0; }
int nvJitLinkGetLinkedCubinSize(char *handle, size_t *size) { *size = strlen(handle) + 1; return 0; }
int nvJitLinkGetLinkedCubin(char *handle, char *out) { strcpy(out, handle); return 0; }
