#include "common.h"

// The "compiled" program is its first option followed by its source.
typedef struct { char target[64], source[1024]; } program;

int nvrtcVersion(int *major, int *minor) { *major = setting("NVRTC_MAJOR", 13), *minor = 0; return 0; }
int nvrtcGetNumSupportedArchs(int *count) { *count = 2; return 0; }
int nvrtcGetSupportedArchs(int *archs) { archs[0] = 75, archs[1] = 86; return 0; }
int nvrtcCreateProgram(program **p, const char *source) {
	*p = calloc(1, sizeof **p);
	snprintf((*p)->source, sizeof (*p)->source, "%s", source);
	return 0;
}
int nvrtcDestroyProgram(program **p) { return destroy(*p); }
int nvrtcCompileProgram(program *p, int count, char **options) {
	ENTER;
	snprintf(p->target, sizeof p->target, "%s", options[0]);
	return strstr(p->source, "__global__") ? 0 : 6;
}
int nvrtcGetProgramLogSize(program *p, size_t *size) { *size = sizeof "no kernel here"; return 0; }
int nvrtcGetProgramLog(program *p, char *log) { strcpy(log, "no kernel here"); return 0; }
int nvrtcGetPTXSize(program *p, size_t *size) { *size = 2048; return 0; }
int nvrtcGetPTX(program *p, char *out) { sprintf(out, "ptx %s %s", p->target, p->source); return 0; }
int nvrtcGetCUBINSize(program *p, size_t *size) { *size = 2048; return 0; }
int nvrtcGetCUBIN(program *p, char *out) { sprintf(out, "cubin %s %s", p->target, p->source); return 0; }
