#include "common.h"

typedef struct { int64_t rows; int *starts, *columns; float *values; } matrix;

int __nvJitLinkCreate_13_0(void **, unsigned, char **);
void *linker = __nvJitLinkCreate_13_0;

int cusparseCreate(void **handle) { ENTER; return create(handle); }
int cusparseCreateCsr(matrix **m, int64_t rows, int64_t cols, int64_t count, int *starts, int *columns, float *values) {
	create((void **)m);
	**m = (matrix){rows, starts, columns, values};
	return 0;
}
int cusparseCreateDnVec(float **vector, int64_t size, float *values) { *vector = values; return 0; }
int cusparseSpMV_bufferSize(void *handle, int op, float *alpha, matrix *m, float *x, float *beta, float *y, int type, int algorithm, size_t *size) { *size = 0; return 0; }
int cusparseSpMV(void *handle, int op, float *alpha, matrix *m, float *x, float *beta, float *y) {
	for (int row = 0; row < m->rows; row++)
		for (int i = m->starts[row]; i < m->starts[row + 1]; i++) y[row] += m->values[i] * x[m->columns[i]];
	return 0;
}
