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

#define FRAME ((i64)blockIdx.y)
// Items shared among all the threads of a frame, among its blocks, or among the threads of one block.
#define GRID_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)
#define EACH_BLOCK(i, n) for (int i = blockIdx.x; i < (n); i += gridDim.x)
#define BLOCK_LOOP(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)
#define DEVICE static MEMBER
#define SCAN_TILE 1920  // 15 for each of a block's 128 threads

#ifdef ONE_THREAD

struct Index { int x, y; };
static constexpr Index threadIdx{0, 0}, blockDim{1, 1}, gridDim{1, 1};
static thread_local int current_frame;
#define blockIdx (Index{0, current_frame})
#define KERNEL static void
#define MEMBER inline __attribute__((always_inline))
#define __shared__
#define STRANDS 1
#define KEEP_AS_LOOP _Pragma("GCC unroll 1")  // Unrolled first, a short loop would not be vectorised.
#define UNROLLED _Pragma("GCC unroll 32")  // Round such a loop, this keeps its arrays in registers.

DEVICE void __syncthreads() {}
template <class T> DEVICE T min(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T max(T a, T b) { return a > b ? a : b; }
template <class T> DEVICE T atomicAdd(T* at, T value) { T old = *at; *at = old + value; return old; }
template <class T> DEVICE T atomicMax(T* at, T value) { T old = *at; *at = max(old, value); return old; }
template <class T> DEVICE T atomicOr(T* at, T value) { T old = *at; *at = old | value; return old; }
#define __ffs __builtin_ffs
#define abs __builtin_abs
#define fabsf __builtin_fabsf
#define floorf __builtin_floorf
#define rintf __builtin_rintf
#define sqrtf __builtin_sqrtf

// Draw memory into the cache in order, which is quicker than missing it piece by piece.
template <class T> DEVICE void warm(const T* items, int count) {
    for (int i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(items + i, 1);
}

DEVICE int block_sum(int value) { return value; }
template <int N> DEVICE void block_sums(int (&)[N]) {}
DEVICE int block_reserve(int* counter, int count) { return atomicAdd(counter, count); }

// For each set of eight flags, the places of those that are set.
struct FlagPlaces {
    alignas(16) u16 of[256][8];
    constexpr FlagPlaces() : of{} {
        for (int flags = 0; flags < 256; ++flags)
            for (int place = 0, count = 0; place < 8; ++place)
                if (flags >> place & 1) of[flags][count++] = (u16)place;
    }
};

// A branch on each flag would be unpredictable, so this takes eight at a time.
DEVICE int block_select(u8* flags, int count, u16* chosen) {
    typedef u16 Eight __attribute__((vector_size(16)));
    static constexpr FlagPlaces places;
    int total = 0;
    Eight first{}, some;
    for (int i = count; i % 8; ++i) flags[i] = 0;
    for (int i = 0; i < count; i += 8, first += 8) {
        unsigned long long bytes;
        __builtin_memcpy(&bytes, flags + i, 8);
        __builtin_memcpy(&some, places.of[bytes * 0x0102040810204080 >> 56], sizeof some);  // A bit of each byte.
        some += first;
        __builtin_memcpy(chosen + total, &some, sizeof some);
        total += __builtin_popcountll(bytes);
    }
    return total;
}

DEVICE int block_scan(const int* __restrict__ values, int count, int sum, int* __restrict__ out) {
    for (int i = 0; i < count; ++i) out[i] = sum, sum += values[i];
    return sum;
}

#else

#ifndef KERNEL
#define KERNEL extern "C" __global__ void
#endif
#define MEMBER __device__ __forceinline__
#define MAX_THREADS 1024
#define STRANDS 16  // threads that share a short run of neighbouring items
#define KEEP_AS_LOOP
#define UNROLLED

template <class T> DEVICE void warm(const T*, int) {}

// All of a block's threads must call the functions below, and all get the result.

// Replace each value by its sum over the block.
template <int N> DEVICE void block_sums(int (&values)[N]) {
    __shared__ int totals[N];
    for (int i = threadIdx.x; i < N; i += blockDim.x) totals[i] = 0;
    __syncthreads();
    for (int i = 0; i < N; ++i)
        if (values[i]) atomicAdd(&totals[i], values[i]);
    __syncthreads();
    for (int i = 0; i < N; ++i) values[i] = totals[i];
    __syncthreads();
}

DEVICE int block_sum(int value) {
    int values[] = {value};
    block_sums(values);
    return values[0];
}

// Add `count` to a counter once for the whole block, and give its value before.
DEVICE int block_reserve(int* counter, int count) { return block_sum(threadIdx.x ? 0 : atomicAdd(counter, count)); }

// List the places of the flags that are 1, in no set order, and give their number. The others are 0. The flags were
// written in a BLOCK_LOOP, and both arrays' lengths are multiples of eight.
DEVICE int block_select(u8* flags, int count, u16* chosen) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    BLOCK_LOOP(i, count)
        if (flags[i]) chosen[atomicAdd(&total, 1)] = (u16)i;
    __syncthreads();
    const int selected = total;
    __syncthreads();
    return selected;
}

// For each of at most SCAN_TILE values, write `sum` plus the values before it. Gives `sum` plus all of them.
// Memory is read and written side by side; in between, each thread sums its own stretch in shared memory.
DEVICE int block_scan(const int* __restrict__ values, int count, int sum, int* __restrict__ out) {
    __shared__ int tile[SCAN_TILE], sums[MAX_THREADS];
    const int me = threadIdx.x, threads = blockDim.x;
    const int each = (count + threads - 1) / threads | 1;  // Odd, so that neighbours use different banks.
    const int begin = min(me * each, count), end = min(begin + each, count);
    BLOCK_LOOP(i, count) tile[i] = values[i];
    __syncthreads();
    int own = 0;
    for (int i = begin; i < end; ++i) own += tile[i];
    int through = own;
    for (int step = 1; step < threads; step *= 2) {
        sums[me] = through;
        __syncthreads();
        if (me >= step) through += sums[me - step];
        __syncthreads();
    }
    for (int i = end - 1; i >= begin; --i) tile[i] = sum + (through -= tile[i]);
    sum += block_sum(own);  // Its barriers also publish the tile.
    BLOCK_LOOP(i, count) out[i] = tile[i];
    return sum;
}

#endif
