// Visiting the cells, or the points, within a radius of a place on the floor.
#pragma once
#include "ensemble.cuh"

struct Span { int begin, end; };

// The cells whose centres lie within a radius of one cell's. In each row they are neighbours in memory,
// and so are their points.
struct Disc {
    int column, row, columns, cell_count, radius2;
    Span rows;
};

DEVICE Disc disc_around(const Grid& grid, int column, int row, int radius_mm) {
    const int radius2 = radius_mm * radius_mm / (grid.cell_mm * grid.cell_mm), reach = radius_mm / grid.cell_mm;
    const Span rows{max(row - reach, 0), min(row + reach + 1, grid.rows)};
    return {column, row, grid.columns, grid.columns * grid.rows, radius2, rows};
}

DEVICE Disc disc_at(const Grid& grid, int x_mm, int y_mm, int radius_mm) {
    const int column = min(max((x_mm - grid.x_mm) / grid.cell_mm, 0), grid.columns - 1);
    const int row = min(max((y_mm - grid.y_mm) / grid.cell_mm, 0), grid.rows - 1);
    return disc_around(grid, column, row, radius_mm);
}

DEVICE Span cells_in(const Disc& disc, int row) {
    const int reach = (int)sqrtf((float)(disc.radius2 - (row - disc.row) * (row - disc.row)));
    const int first = row * disc.columns;
    return {first + max(disc.column - reach, 0), first + min(disc.column + reach + 1, disc.columns)};
}

// What a disc holds: in each of its rows, a span of an array of `length` items.
struct DiscTops {
    typedef int Item;
    Disc disc;
    const int* items;
    MEMBER int length() const { return disc.cell_count; }
    MEMBER Span span(int row) const { return cells_in(disc, row); }
    static MEMBER int read(int top) { return top; }
};

struct DiscPoints {
    typedef PackedPoint Item;
    Disc disc;
    const PackedPoint* items;
    const int* cell_start;
    MEMBER int length() const { return cell_start[disc.cell_count]; }
    MEMBER Span span(int row) const {
        const Span cells = cells_in(disc, row);
        return {cell_start[cells.begin], cell_start[cells.end]};
    }
    static MEMBER Point read(const PackedPoint& point) { return unpacked(point); }
};

#ifdef ONE_THREAD

#define GATHERED 1024
#define PADDED(count) (((count) + 63) & ~63)

// A disc's rows are too short to vectorise, so the CPU first copies them end to end. `use` gets up to GATHERED items
// at a time, followed by zeros up to PADDED(count), so that its loops need no remainder.
template <class Contents, class Use> DEVICE void gather(const Contents& contents, Use use) {
    typedef typename Contents::Item Item;
    constexpr int STEP = sizeof(Item) == 4 ? 16 : 32;
    alignas(64) Item held[GATHERED + 64];
    const int length = contents.length(), end_row = contents.disc.rows.end;
    int row = contents.disc.rows.begin;
    for (Span span{0, 0}; row < end_row || span.begin < span.end;) {
        int count = 0;
        while (count < GATHERED && (row < end_row || span.begin < span.end)) {
            if (span.begin == span.end) span = contents.span(row++);
            const int taken = min(span.end - span.begin, GATHERED - count);
            const Item* from = contents.items + span.begin;
            // Copying a fixed number, even too many, spares branches.
            if (taken <= STEP && span.begin + STEP <= length) __builtin_memcpy(held + count, from, sizeof(Item[STEP]));
            else __builtin_memcpy(held + count, from, taken * sizeof(Item));
            count += taken, span.begin += taken;
        }
        __builtin_memset(held + count, 0, sizeof(Item[64]));
        use(held, count);
    }
}

template <class Contents, class Visit> DEVICE void for_each(const Contents& contents, Visit visit) {
    gather(contents, [&](const auto* held, int count) {
        for (int i = 0; i < PADDED(count); ++i) visit(Contents::read(held[i]));
    });
}

#else

// Share a disc's contents among the threads of a block. A CPU visits some items of all zeros too.
// A row is shorter than a block, so several rows are walked at once, each by STRANDS threads.
template <class Contents, class Visit> DEVICE void for_each(const Contents& contents, Visit visit) {
    const Span rows = contents.disc.rows;
    BLOCK_LOOP(strand, (rows.end - rows.begin) * STRANDS) {
        const Span span = contents.span(rows.begin + strand / STRANDS);
        for (int i = span.begin + strand % STRANDS; i < span.end; i += STRANDS) {
            const typename Contents::Item item = contents.items[i];
            visit(Contents::read(item));
        }
    }
}

#endif
