// The linear assignment problem, for sparse pairs. The tests hold it equal to an exhaustive search.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

template <class T, class Test> void erase_where(std::vector<T>& items, Test unwanted) {
    items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

struct Pair {
    int row, column;
    double llr;
};

// How many pairs each row and each column is in.
class Rivalry {
public:
    explicit Rivalry(const std::vector<Pair>& pairs) {
        for (const Pair& pair : pairs) {
            count(rows, pair.row);
            count(columns, pair.column);
        }
    }

    bool contested(const Pair& pair) const { return rows[pair.row] + columns[pair.column] > 2; }

private:
    std::vector<int> rows, columns;

    static void count(std::vector<int>& counts, size_t index) {
        if (index >= counts.size()) counts.resize(index + 16);
        ++counts[index];
    }
};

// The Hungarian method, by shortest augmenting paths: each column's row, in a square table of finite costs.
inline std::vector<int> cheapest_rows(const std::vector<double>& costs, int side) {
    const int root = side, nobody = -1;  // A row's path starts in an extra column.
    std::vector<double> row_potential(side), column_potential(side + 1);
    std::vector<int> row_of(side + 1, nobody), came_from(side);
    for (int new_row = 0; new_row < side; ++new_row) {
        std::vector<double> slack(side + 1, INFINITY);
        std::vector<char> reached(side + 1);
        int column = root;
        for (row_of[root] = new_row; row_of[column] != nobody;) {
            reached[column] = true;
            int row = row_of[column], nearest = root;
            for (int next = 0; next < side; ++next) {
                if (reached[next]) continue;
                double cost = costs[size_t(row) * side + next] - row_potential[row] - column_potential[next];
                if (cost < slack[next]) slack[next] = cost, came_from[next] = column;
                if (slack[next] < slack[nearest]) nearest = next;
            }
            double step = slack[nearest];
            for (int each = 0; each <= side; ++each) {
                if (reached[each]) row_potential[row_of[each]] += step, column_potential[each] -= step;
                else slack[each] -= step;
            }
            column = nearest;
        }
        for (; column != root; column = came_from[column]) row_of[column] = row_of[came_from[column]];
    }
    return row_of;
}

// The one-to-one pairs with the greatest sum of ratios, in the order given. Each has a ratio above 0.
inline std::vector<Pair> best_pairs(std::vector<Pair> pairs) {
    erase_where(pairs, [](const Pair& pair) { return !(pair.llr > 0 && std::isfinite(pair.llr)); });
    // Only the contested pairs need a table.
    Rivalry rivalry(pairs);
    std::vector<int> rows, columns;
    auto place = [](std::vector<int>& known, int index) {
        size_t found = std::find(known.begin(), known.end(), index) - known.begin();
        if (found == known.size()) known.push_back(index);
        return found;
    };
    for (const Pair& pair : pairs)
        if (rivalry.contested(pair)) place(rows, pair.row), place(columns, pair.column);
    if (rows.empty()) return pairs;
    size_t side = std::max(rows.size(), columns.size());
    std::vector<double> costs(side * side);
    for (const Pair& pair : pairs)
        if (rivalry.contested(pair)) costs[place(rows, pair.row) * side + place(columns, pair.column)] = -pair.llr;
    std::vector<int> row_of = cheapest_rows(costs, side);
    erase_where(pairs, [&](const Pair& pair) {
        return rivalry.contested(pair) && size_t(row_of[place(columns, pair.column)]) != place(rows, pair.row);
    });
    return pairs;
}
