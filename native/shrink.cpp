// Pick pixels of three bytes from an image, which NumPy and OpenCV do slowly.
#include <cstddef>
#include <cstring>

using std::size_t;

// One pixel from the middle of each block of `shrink` x `shrink`, where `shrink` is 2 or more.
extern "C" void shrink_bgr(const char* image,  // [height * shrink, width * shrink, 3]
                           size_t width, size_t height, size_t shrink,
                           char* out) {        // [height, width, 3]
    const size_t step = 3 * shrink, row_bytes = width * step;
    for (size_t y = 0; y < height; ++y, out += 3 * width) {
        const char* row = image + (y * shrink + shrink / 2) * row_bytes + 3 * (shrink / 4 * 2);
        if (y + 1 < height)
            for (size_t at = 0; at < row_bytes; at += 64) __builtin_prefetch(row + shrink * row_bytes + at);
        // A pixel is copied as a word, whose last byte the next pixel overwrites.
#pragma GCC unroll 4
        for (size_t x = 1; x < width; ++x) std::memcpy(out + 3 * (x - 1), row + (x - 1) * step, 4);
        if (width) std::memcpy(out + 3 * (width - 1), row + (width - 1) * step, 3);
    }
}
