#include "common.h"

// The variables describe GPU number STATE_OF, or else every GPU. The others are idle and sound.
static int state(intptr_t gpu, const char *name, int otherwise) {
	return setting("STATE_OF", gpu - 1) == gpu - 1 ? setting(name, otherwise) : otherwise;
}

int nvmlInit_v2(void) { ENTER; return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = setting("GPUS", 1); return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *gpu) { *gpu = index + 1; return state(*gpu, "HANDLE_ERROR", 0); }
int nvmlDeviceGetName(intptr_t gpu, char *name, unsigned size) { snprintf(name, size, "Stand-in"); return 0; }
int nvmlDeviceGetUUID(intptr_t gpu, char *uuid, unsigned size) { snprintf(uuid, size, "GPU-5ca1ab1e-%d", (int)gpu - 1); return 0; }
int nvmlDeviceGetComputeMode(intptr_t gpu, int *mode) { *mode = state(gpu, "COMPUTE_MODE", 0); return 0; }

int nvmlDeviceGetMemoryInfo(intptr_t gpu, uint64_t memory[3]) {
	memory[0] = 24ul << 30;
	memory[1] = (uint64_t)state(gpu, "FREE_MIB", 24 << 10) << 20;
	memory[2] = memory[0] - memory[1];
	return 0;
}

struct process { unsigned pid; uint64_t memory; unsigned instance[2]; };
int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t gpu, unsigned *count, struct process *processes) {
	*count = state(gpu, "USERS", 0);
	for (unsigned i = 0; i < *count; i++) processes[i] = (struct process){4100 + i, (i + 1ul) << 30};
	return 0;
}
int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size) {
	snprintf(name, size, "/usr/bin/%s", getenv("USER_PROGRAM") ? getenv("USER_PROGRAM") : "python3");
	return 0;
}

// MIG_INSTANCES turns the mode on.
int nvmlDeviceGetMigMode(intptr_t gpu, unsigned *now, unsigned *later) { *now = *later = state(gpu, "MIG_INSTANCES", -1) >= 0; return 0; }
int nvmlDeviceGetMaxMigDeviceCount(intptr_t gpu, unsigned *count) { *count = 7; return 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(intptr_t gpu, int slot, intptr_t *instance) { return slot < state(gpu, "MIG_INSTANCES", 0) ? 0 : 6; }

// Without RECOVERY_ACTION it is an older driver, which does not know that field.
struct field { unsigned id, scope; int64_t time, latency; int type, status; union { unsigned number; double wide; }; };
int nvmlDeviceGetFieldValues(intptr_t gpu, int count, struct field *field) {
	field->status = field->id == 230 && getenv("RECOVERY_ACTION") ? 0 : 3;
	field->number = state(gpu, "RECOVERY_ACTION", 0);
	return 0;
}
int nvmlDeviceGetRemappedRows(intptr_t gpu, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
	*pending = state(gpu, "ROWS_PENDING", 0);
	return 0;
}
