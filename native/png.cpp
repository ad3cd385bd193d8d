// 16-bit grey PNGs, which is how depth is stored. libdeflate inflates; the row filters are undone here.
//
// A filtered byte depends on the pixels to its left and above it, so one row cannot be vectorised. But a band of rows
// can advance together if each lags one pixel behind the row above: a diagonal depends only on the two before it.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#if defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif
#define INLINE static inline __attribute__((always_inline))

using std::max, std::min, std::size_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;

// The functions of libdeflate.h, which the caller looks up, so that building this file needs no library.
struct Libdeflate {
    void* (*alloc_decompressor)();
    void (*free_decompressor)(void* decompressor);
    int (*zlib_decompress)(void* decompressor, const void* in, size_t in_size, void* out, size_t out_size, size_t* got);
    u32 (*crc32)(u32 crc, const void* data, size_t size);
};

namespace {

enum Filter { NONE, SUB, UP, AVERAGE, PAETH };
constexpr int BAND = 64, TILE = 8;  // rows that advance together; pixels along each side of a tile
using Pixels = u16 __attribute__((vector_size(2 * TILE)));

INLINE void transpose(Pixels (&tile)[TILE]) {
    for (int round = 0; round < 3; ++round) {
        Pixels next[TILE];
        for (int i = 0; i < TILE / 2; ++i) {
            const Pixels a = tile[i], b = tile[i + TILE / 2];
            next[2 * i] = Pixels{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
            next[2 * i + 1] = Pixels{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
        }
        for (int i = 0; i < TILE; ++i) tile[i] = next[i];
    }
}

// Rows of 16-bit pixels. Beyond its edges it reads as zeros and ignores what is written.
struct Image {
    u8* first;
    int width, height;
    size_t row_bytes;

    u8* at(int x, int y) const { return first + y * row_bytes + 2 * x; }
    int filter(int y) const { return at(0, y)[-1]; }  // In a PNG, its number leads the row.
    bool holds(int x, int y) const { return x >= 0 && x < width && y >= 0 && y < height; }
    bool holds_run(int x, int y) const { return holds(x, y) && x + TILE <= width; }
    bool misses_run(int x, int y) const { return x <= -TILE || x >= width || y < 0 || y >= height; }
    bool holds_tile(int x, int y) const { return holds_run(x, y) && holds(x - TILE + 1, y + TILE - 1); }

    Pixels read(int x, int y, bool inside) const {
        Pixels run{};
        if (inside || holds_run(x, y)) return std::memcpy(&run, at(x, y), sizeof run), run;
        if (misses_run(x, y)) return run;
        u16 part[TILE] = {};
        for (int i = max(-x, 0); i < min(width - x, TILE); ++i) std::memcpy(part + i, at(x + i, y), 2);
        return std::memcpy(&run, part, sizeof run), run;
    }

    void write(int x, int y, bool inside, Pixels run) const {
        if (inside || holds_run(x, y)) return (void)std::memcpy(at(x, y), &run, sizeof run);
        if (misses_run(x, y)) return;
        u16 part[TILE];
        std::memcpy(part, &run, sizeof run);
        for (int i = max(-x, 0); i < min(width - x, TILE); ++i) std::memcpy(at(x + i, y), part + i, 2);
    }
};

INLINE Pixels swapped(Pixels run) { return run << 8 | run >> 8; }

// The standard's predictor, rearranged so that nothing needs more than eight bits.
INLINE u8 paeth(u8 left, u8 up, u8 corner) {
    const u8 low = min(left, up), high = max(left, up);
    const u8 over = max(corner, low) - low, under = high - min(corner, high);
    const u8 less = min(over, under), gap = max(over, under) - less;
    return less > gap ? corner : less == over ? high : low;
}

// For each byte of a diagonal, all ones where its row's filter uses that term. With zeros for the terms that they
// do not use, Paeth's predictor is also that of the filters NONE, SUB and UP.
struct Masks { u8 left[2 * BAND], up[2 * BAND], average[2 * BAND]; };

INLINE void unfilter_diagonal(const Masks& use, const u8* __restrict__ second_last, const u8* __restrict__ last,
                              u8* __restrict__ bytes) {
    for (int i = 0; i < 2 * BAND; ++i) {
        const u8 left = last[i] & use.left[i], up = last[i - 2] & use.up[i];
        const u8 corner = second_last[i - 2] & use.left[i] & use.up[i];
        const u8 differing = left ^ up, mean = (left & up) + (differing >> 1);
        bytes[i] += (mean & use.average[i]) | (paeth(left, up, corner) & ~use.average[i]);
    }
}

FOR_EACH_PROCESSOR void unfilter_band(const Image filtered, const Image out, int top) {
    // Writing the band in order brings it into the cache several times as fast as the diagonals would.
    std::memset(out.at(0, top), 0, min(BAND, out.height - top) * out.row_bytes);
    Masks use{};
    for (int i = 0; i < 2 * min(BAND, out.height - top); ++i) {
        const int filter = filtered.filter(top + i / 2);
        use.left[i] = filter == NONE || filter == UP ? 0 : 255;
        use.up[i] = filter == NONE || filter == SUB ? 0 : 255;
        use.average[i] = filter == AVERAGE ? 255 : 0;
    }
    // A tile's width of diagonals, after the two before them. Each is led by a pixel of the row above the band.
    struct alignas(32) Diagonal { u16 padding[15], above; Pixels rows[BAND / TILE]; } diagonals[2 + TILE] = {};
    const auto bytes = [&](int diagonal) { return (u8*)diagonals[diagonal].rows; };
    for (int x = 0; x < out.width + min(BAND, out.height - top) - 1; x += TILE) {
        Pixels tile[TILE];
        for (int y = 0; y < BAND; y += TILE) {
            if (filtered.holds_tile(x - y, top + y))
                for (int i = 0; i < TILE; ++i) tile[i] = filtered.read(x - y - i, top + y + i, true);
            else
                for (int i = 0; i < TILE; ++i) tile[i] = filtered.read(x - y - i, top + y + i, false);
            transpose(tile);
            for (int i = 0; i < TILE; ++i) diagonals[2 + i].rows[y / TILE] = tile[i];
        }
        const Pixels above = swapped(out.read(x, top - 1, false));
        for (int i = 0; i < TILE; ++i) diagonals[1 + i].above = above[i];
        for (int i = 0; i < TILE; ++i) unfilter_diagonal(use, bytes(i), bytes(i + 1), bytes(i + 2));
        for (int y = 0; y < BAND; y += TILE) {
            for (int i = 0; i < TILE; ++i) tile[i] = swapped(diagonals[2 + i].rows[y / TILE]);
            transpose(tile);
            if (out.holds_tile(x - y, top + y))
                for (int i = 0; i < TILE; ++i) out.write(x - y - i, top + y + i, true, tile[i]);
            else
                for (int i = 0; i < TILE; ++i) out.write(x - y - i, top + y + i, false, tile[i]);
        }
        diagonals[0] = diagonals[TILE], diagonals[1] = diagonals[TILE + 1];
    }
}

// OpenCV writes every row with the filter SUB. That is a running sum, which is quicker taken along the row.
FOR_EACH_PROCESSOR void sum_row(const Image filtered, const Image out, int y) {
    using Bytes = u8 __attribute__((vector_size(sizeof(Pixels))));
    using Halves = std::uint64_t __attribute__((vector_size(sizeof(Pixels))));
    const auto plus = [](auto a, auto b) { return (Pixels)((Bytes)a + (Bytes)b); };
    Pixels before{};
    for (int x = 0; x < out.width; x += TILE) {
        const bool inside = x + TILE <= out.width;
        Pixels run = swapped(filtered.read(x, y, inside));
        run = plus(run, (Halves)run << 16);
        run = plus(run, (Halves)run << 32);
        run = plus(run, (Pixels{} + run[3]) & Pixels{0, 0, 0, 0, 65535, 65535, 65535, 65535});
        out.write(x, y, inside, plus(run, before));
        before = plus(before, Pixels{} + run[7]);
    }
}

bool unfilter(const Image& filtered, const Image& out) {
    bool only_sums = true;
    for (int y = 0; y < out.height; ++y) {
        if (filtered.filter(y) > PAETH) return false;
        only_sums &= filtered.filter(y) == SUB;
    }
    if (only_sums)
        for (int y = 0; y < out.height; ++y) sum_row(filtered, out, y);
    else
        for (int top = 0; top < out.height; top += BAND) unfilter_band(filtered, out, top);
    return true;
}

u32 big_endian(const u8* at) { return (u32)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]; }

// Join the IDAT chunks in `stream`, and give their size; or 0 unless the file is a whole still image of this kind.
size_t join_chunks(const Libdeflate& libdeflate, const u8* file, size_t size, u32 width, u32 height, u8* stream) {
    size_t joined = 0;
    bool after_data = false;
    for (size_t at = 8; size - at >= 12;) {
        const size_t length = big_endian(file + at);
        const u8 *name = file + at + 4, *data = name + 4;
        const auto is = [name](const char* other) { return !std::memcmp(name, other, 4); };
        if (length > size - at - 12 || libdeflate.crc32(0, name, length + 4) != big_endian(data + length)) return 0;
        if (at == 8) {
            if (!is("IHDR") || length != 13 || big_endian(data) != width || big_endian(data + 4) != height) return 0;
            if (std::memcmp(data + 8, "\x10\0\0\0\0", 5)) return 0;  // 16 bits, grey, not interlaced
        } else if (is("IDAT") && !after_data) {
            std::memcpy(stream + joined, data, length);
            joined += length;
        } else if (is("IEND")) {
            return joined;
        } else if (name[0] >= 'a' && !is("acTL")) {  // A remark, such as a date, which changes no pixel.
            after_data = joined > 0;
        } else {
            return 0;
        }
        at += length + 12;
    }
    return 0;
}

// Each thread keeps its memory, since fresh pages would cost more than the filters do.
struct Scratch {
    u8* bytes = nullptr;
    size_t size = 0;

    ~Scratch() { std::free(bytes); }
    u8* at_least(size_t wanted) {
        if (wanted > size) std::free(bytes), bytes = (u8*)std::malloc(wanted), size = bytes ? wanted : 0;
        return bytes;
    }
};

}  // namespace

// False, with `out` undefined, unless the file is a sound 16-bit grey PNG of this size that is not interlaced.
extern "C" bool decode_grey16(const Libdeflate* libdeflate, const u8* file, size_t size, int width, int height,
                              u8* out) {  // [height, width] of little-endian u16
    static thread_local Scratch for_stream, for_rows;
    if (size < 8 || std::memcmp(file, "\x89PNG\r\n\x1a\n", 8) || width < 1 || height < 1) return false;
    u8* stream = for_stream.at_least(size);
    const size_t stream_size = stream ? join_chunks(*libdeflate, file, size, width, height, stream) : 0;
    if (!stream_size) return false;

    const size_t row_bytes = 1 + 2 * (size_t)width;
    u8* rows = for_rows.at_least(height * row_bytes);
    void* decompressor = rows ? libdeflate->alloc_decompressor() : nullptr;
    if (!decompressor) return false;
    const int fault = libdeflate->zlib_decompress(decompressor, stream, stream_size, rows, height * row_bytes, nullptr);
    libdeflate->free_decompressor(decompressor);
    return !fault && unfilter({rows + 1, width, height, row_bytes}, {out, width, height, row_bytes - 1});
}
