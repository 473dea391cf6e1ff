#include "common.h"

int cublasCreate_v2(void **handle) { ENTER; return create(handle); }
int cublasDestroy_v2(void *handle) { return destroy(handle); }
int cublasSetStream_v2(void *handle, void *stream) { return 0; }
const char *cublasGetStatusName(int code) { return "STAND_IN_STATUS"; }

// Matrices are stored by columns, as in the real library.
#define GEMM(name, T) \
	int name(void *handle, int ta, int tb, int m, int n, int k, T *alpha, T *a, int lda, T *b, int ldb, T *beta, T *c, int ldc) { \
		ENTER; \
		for (int i = 0; i < m; i++) \
			for (int j = 0; j < n; j++) { \
				T sum = setting("CUBLAS_BIAS", 0); \
				for (int l = 0; l < k; l++) sum += a[i + l * lda] * b[l + j * ldb]; \
				c[i + j * ldc] = *alpha * sum + (*beta ? *beta * c[i + j * ldc] : 0); \
			} \
		return 0; \
	}
GEMM(cublasSgemm_v2, float)
GEMM(cublasDgemm_v2, double)
