#include "common.h"

typedef struct { int n, c, h, w; } shape;
typedef struct { int pad, stride, dilation; } convolution;
typedef struct { int algorithm, status; float time; size_t memory; int rest[5]; } ranking;

size_t cudnnGetVersion(void) { return setting("CUDNN_RELEASE", RELEASE); }

// Like the real dispatcher, this one opens a part by name, and aborts without it.
int cudnnCreate(void **handle) {
	ENTER;
	if (cudnnGetVersion() < 8000) abort();
	if (!dlopen(FIRST_PART, RTLD_LAZY)) {
		fputs("Unable to load any of {" FIRST_PART "}\n", stderr);
		abort();
	}
	return create(handle);
}
int cudnnDestroy(void *handle) { return destroy(handle); }
int cudnnSetStream(void *handle, void *stream) { return 0; }

#define DESCRIPTOR(kind) \
	int cudnnCreate##kind##Descriptor(void **d) { return create(d); } \
	int cudnnDestroy##kind##Descriptor(void *d) { return destroy(d); }
DESCRIPTOR(Tensor) DESCRIPTOR(Filter) DESCRIPTOR(Convolution) DESCRIPTOR(RNN)

int cudnnSetTensor4dDescriptor(shape *d, int format, int type, int n, int c, int h, int w) { *d = (shape){n, c, h, w}; return 0; }
int cudnnSetFilter4dDescriptor(shape *d, int type, int format, int n, int c, int h, int w) { *d = (shape){n, c, h, w}; return 0; }
int cudnnSetConvolution2dDescriptor(convolution *d, int ph, int pw, int sh, int sw, int dh, int dw, int mode, int type) {
	*d = (convolution){ph, sh, dh};
	return mode == 1 ? 0 : 3;
}
int cudnnSetConvolutionMathType(convolution *d, int type) { return 0; }

// Only the second algorithm on offer works, and it needs a workspace.
int cudnnGetConvolutionForwardAlgorithm_v7(void *handle, shape *x, shape *w, convolution *c, shape *y, int room, int *count, ranking *ranked) {
	ranked[0] = (ranking){7, 9}, ranked[1] = (ranking){2, 0}, *count = 2;
	return 0;
}
int cudnnGetConvolutionForwardWorkspaceSize(void *handle, shape *x, shape *w, convolution *c, shape *y, int algorithm, size_t *size) { *size = 64; return 0; }
int cudnnConvolutionForward(void *handle, float *alpha, shape *xs, float *x, shape *ws, float *w, convolution *op, int algorithm,
                            void *workspace, size_t size, float *beta, shape *ys, float *y) {
	ENTER;
	if (algorithm != 2 || !workspace || size < 64) return 9;
	for (int n = 0; n < ys->n; n++) for (int k = 0; k < ys->c; k++) for (int i = 0; i < ys->h; i++) for (int j = 0; j < ys->w; j++) {
		float sum = 0, *tap = w + k * ws->c * ws->h * ws->w;
		for (int c = 0; c < ws->c; c++) for (int r = 0; r < ws->h; r++) for (int s = 0; s < ws->w; s++, tap++) {
			int row = i * op->stride + r * op->dilation - op->pad, col = j * op->stride + s * op->dilation - op->pad;
			if (row >= 0 && row < xs->h && col >= 0 && col < xs->w) sum += *tap * x[((n * xs->c + c) * xs->h + row) * xs->w + col];
		}
		*y++ = *alpha * sum;
	}
	return 0;
}
int cudnnAddTensor(void *handle, float *alpha, shape *as, float *a, float *beta, shape *s, float *c) {
	ENTER;
	for (int i = 0; i < s->n * s->c * s->h * s->w; i++) c[i] = *beta * c[i] + *alpha * a[i / (s->h * s->w) % s->c];
	return 0;
}
int cudnnSetRNNDescriptor_v8(size_t *d, int algorithm, int cell, int bias, int direction, int input, int type, int precision, int math, int inputs, int hidden) {
	ENTER;
	*d = 4 * sizeof(float) * hidden * (inputs + hidden + bias);
	return 0;
}
int cudnnGetRNNWeightSpaceSize(void *handle, size_t *d, size_t *size) { *size = *d; return 0; }
