// Values to bytes and back, bit for bit.
//
// A struct takes part by listing its members, once for both ways: `template <class A> void fields(A& a) { a(x, y); }`.
// One without `fields` is copied whole, so it must have no padding and no bool.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

class Writer;
template <class T, class = void> constexpr bool has_fields = false;
template <class T> constexpr bool has_fields<T, std::void_t<decltype(&T::template fields<Writer>)>> = true;

class Writer {
public:
    std::string bytes;

    template <class... T> void operator()(T&... values) { (write(values), ...); }

private:
    template <class T> void write(T& value) {
        if constexpr (has_fields<T>) value.fields(*this);
        else copy(&value, 1);
    }

    template <class T> void write(std::vector<T>& items) {
        uint64_t count = items.size();
        write(count);
        if constexpr (has_fields<T>) for (T& item : items) write(item);
        else copy(items.data(), count);
    }

    template <class T> void copy(const T* items, size_t count) {
        static_assert(std::is_trivially_copyable_v<T>);
        if (count) bytes.append(reinterpret_cast<const char*>(items), count * sizeof(T));
    }
};

inline void require_intact(bool intact) {
    if (!intact) throw std::invalid_argument("the tracker's state is damaged, or comes from another version");
}

// It reads nothing beyond its bytes, whatever they hold.
class Reader {
public:
    Reader(const char* bytes, size_t size) : next(bytes), left(size) {}

    template <class... T> void operator()(T&... values) { (read(values), ...); }
    bool at_end() const { return left == 0; }

private:
    const char* next;
    size_t left;

    template <class T> void read(T& value) {
        if constexpr (has_fields<T>) value.fields(*this);
        else copy(&value, 1);
    }

    void read(bool& value) {
        uint8_t byte;
        read(byte);
        value = byte;
    }

    template <class T> void read(std::vector<T>& items) {
        uint64_t count;
        read(count);
        if constexpr (has_fields<T>) {
            while (count--) read(items.emplace_back());
        } else {
            require_intact(count <= left / sizeof(T));
            items.resize(count);
            copy(items.data(), count);
        }
    }

    template <class T> void copy(T* items, size_t count) {
        size_t size = count * sizeof(T);
        require_intact(size <= left);
        if (size) std::memcpy(items, next, size);
        next += size, left -= size;
    }
};
