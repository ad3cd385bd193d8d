// A GPU made of real threads, for the sanitizers. All blocks of a launch run at once, each with its own barrier and
// its own shared memory, which starts as garbage. Atomics are relaxed, so that they order nothing, as on a GPU.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vector>

struct Index { unsigned x, y; };

struct Block {
    // Taken in turn. With one, a thread that is slow to leave would seem to follow what others did after it.
    pthread_barrier_t barriers[2];
    std::vector<void*> shared;
};

static Index blockDim, gridDim;
static thread_local Index threadIdx, blockIdx;
static thread_local Block* own_block;
static thread_local int barriers_passed;

#define KERNEL static void
#define __device__
#define __forceinline__ inline

static void __syncthreads() { pthread_barrier_wait(&own_block->barriers[barriers_passed++ % 2]); }
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static float min(float a, float b) { return fminf(a, b); }
static float max(float a, float b) { return fmaxf(a, b); }
static int atomicAdd(int* at, int value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }
static int atomicOr(int* at, int value) { return __atomic_fetch_or(at, value, __ATOMIC_RELAXED); }
static int __ffs(int bits) { return __builtin_ffs(bits); }
static int atomicMax(int* at, int value) {
    int old = __atomic_load_n(at, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(at, &old, max(old, value), true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
    return old;
}

// Each `__shared__` variable is rewritten as a call of `shared`, and reserves its size before `main` starts.
static size_t shared_sizes[256];
static int shared_count;
static int reserve(size_t size) { return shared_sizes[shared_count] = size, shared_count++; }
template <class T, int site> static const int slot = reserve(sizeof(T));
template <class T, int site> static T& shared() { return *(T*)own_block->shared[slot<T, site>]; }

using Entry = void (*)(void** arguments);
static Entry entry_named(const char* kernel);

struct Thread { pthread_t id; Entry entry; void** arguments; Block* block; Index block_index, index; };

static void* run_thread(void* own) {
    const Thread& thread = *(Thread*)own;
    own_block = thread.block, blockIdx = thread.block_index, threadIdx = thread.index;
    thread.entry(thread.arguments);
    return nullptr;
}

static void launch(Entry entry, void** arguments) {
    std::vector<Block> blocks(gridDim.x * gridDim.y);
    std::vector<Thread> threads;
    for (unsigned b = 0; b < blocks.size(); ++b) {
        for (auto& barrier : blocks[b].barriers) pthread_barrier_init(&barrier, nullptr, blockDim.x);
        for (int i = 0; i < shared_count; ++i)
            blocks[b].shared.push_back(memset(malloc(shared_sizes[i]), 0x5A, shared_sizes[i]));
        for (unsigned t = 0; t < blockDim.x; ++t)
            threads.push_back({{}, entry, arguments, &blocks[b], {b % gridDim.x, b / gridDim.x}, {t, 0}});
    }
    for (Thread& thread : threads)
        if (pthread_create(&thread.id, nullptr, run_thread, &thread)) abort();
    for (Thread& thread : threads) pthread_join(thread.id, nullptr);
}

// Usage: KERNEL FRAMES BLOCKS THREADS SIZE...; the arguments' bytes come in on stdin, and go out on stdout.
int main(int count, char** words) {
    gridDim = {(unsigned)atoi(words[3]), (unsigned)atoi(words[2])}, blockDim = {(unsigned)atoi(words[4]), 1};
    std::vector<void*> arguments;
    for (int i = 5; i < count; ++i) {
        arguments.push_back(malloc(atol(words[i])));
        if (fread(arguments.back(), atol(words[i]), 1, stdin) != 1) abort();
    }
    launch(entry_named(words[1]), arguments.data());
    for (int i = 5; i < count; ++i) fwrite(arguments[i - 5], atol(words[i]), 1, stdout);
}
