// What lets one source run on a GPU and on a CPU.
//
// A launch is a row of blocks for each frame of a batch. Kernels use only the loops below, so they are right for
// any number of blocks in a row and any block size up to MAX_THREADS. The CPU backend defines ONE_THREAD and
// runs a row as one block of one thread, which turns these loops into plain ones that the compiler vectorises.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;

#ifdef ONE_THREAD

struct Index { int x, y; };
static constexpr Index threadIdx{0, 0}, blockDim{1, 1}, gridDim{1, 1};
static thread_local int current_frame;
#define blockIdx (Index{0, current_frame})
#define KERNEL static void
#define DEVICE static inline __attribute__((always_inline))
#define __shared__
#define STRANDS 1
#define KEEP_AS_LOOP _Pragma("GCC unroll 1")  // Unrolled first, a short loop would not be vectorised.

DEVICE void __syncthreads() {}
template <class T> DEVICE T min(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T max(T a, T b) { return a > b ? a : b; }
template <class T> DEVICE T atomicAdd(T* at, T value) { T old = *at; *at = old + value; return old; }
template <class T> DEVICE T atomicMax(T* at, T value) { T old = *at; *at = max(old, value); return old; }
#define abs __builtin_abs
#define fabsf __builtin_fabsf
#define floorf __builtin_floorf
#define rintf __builtin_rintf
#define sqrtf __builtin_sqrtf

// Draw memory into the cache in order, which is quicker than missing it in the order of a scatter.
template <class T> DEVICE void warm(const T* items, int count) {
    for (int i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(items + i, 1);
}

DEVICE int block_sum(int value) { return value; }
DEVICE void block_running_sum(int* values, int length) {
    int sum = 0;
    for (int i = 0; i < length; ++i) values[i] = sum += values[i];
}

#else

#ifndef KERNEL
#define KERNEL extern "C" __global__ void
#endif
#define DEVICE static __device__ __forceinline__
#define MAX_THREADS 1024
#define STRANDS 16  // threads that share a short run of neighbouring items
#define KEEP_AS_LOOP

template <class T> DEVICE void warm(const T*, int) {}

// The sum of `value` over the block, given to every thread. All of the block's threads must call it.
DEVICE int block_sum(int value) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, value);
    __syncthreads();
    const int sum = total;
    __syncthreads();
    return sum;
}

// Replace each value by the sum up to and including it. All of the block's threads must call it.
DEVICE void block_running_sum(int* values, int length) {
    __shared__ int sums[MAX_THREADS];
    const int me = threadIdx.x, threads = blockDim.x, each = (length + threads - 1) / threads;
    const int begin = min(me * each, length), end = min(begin + each, length);
    int own = 0;
    for (int i = begin; i < end; ++i) own += values[i];
    int sum = own;
    for (int step = 1; step < threads; step *= 2) {
        sums[me] = sum;
        __syncthreads();
        if (me >= step) sum += sums[me - step];
        __syncthreads();
    }
    sum -= own;
    for (int i = begin; i < end; ++i) values[i] = sum += values[i];
}

#endif

#define FRAME ((i64)blockIdx.y)
// Items shared among all the threads of a frame, among its blocks, or among the threads of one block.
#define GRID_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)
#define EACH_BLOCK(i, n) for (int i = blockIdx.x; i < (n); i += gridDim.x)
#define BLOCK_LOOP(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)
