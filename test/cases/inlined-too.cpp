// A second unit for inlined.cpp. Both have a copy of the same templates, and the linker can inline this function into the other.
#include <vector>

int discount(int price) { return price > 100 ? price - price / 7 : price; }

void restock(std::vector<int> &prices, int price) { prices.push_back(discount(price)); }
