// Decode the files on the standard input, each in memory of exactly its size, for the sanitizers to watch.
#include <cstdio>
#include <thread>
#include <vector>

#include "png.cpp"

extern "C" {
void* libdeflate_alloc_decompressor();
void libdeflate_free_decompressor(void*);
int libdeflate_zlib_decompress(void*, const void*, size_t, void*, size_t, size_t*);
u32 libdeflate_crc32(u32, const void*, size_t);
void* PyExc_ValueError;  // The extension that holds libdeflate names it, but nothing here reaches Python.
}

// The sanitizers do not see what libdeflate reads, unless it is copied here first.
static u32 watched_crc32(u32 crc, const void* data, size_t size) {
    return libdeflate_crc32(crc, std::vector<u8>((const u8*)data, (const u8*)data + size).data(), size);
}

int main() {
    const Libdeflate libdeflate{libdeflate_alloc_decompressor, libdeflate_free_decompressor, libdeflate_zlib_decompress,
                                watched_crc32};
    for (struct { int size, width, height; } next; fread(&next, sizeof next, 1, stdin);) {
        std::vector<u8> file(next.size), out(2 * next.width * next.height);
        if (fread(file.data(), 1, file.size(), stdin) != file.size()) return 1;
        bool sound;
        // A new thread has no scratch memory left over from a larger image.
        std::thread([&] {
            sound = decode_grey16(&libdeflate, file.data(), file.size(), next.width, next.height, out.data());
        }).join();
        putchar(sound);
        if (sound) fwrite(out.data(), 1, out.size(), stdout);
    }
}
