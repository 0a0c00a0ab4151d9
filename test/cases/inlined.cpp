// Code in which much is inlined, for the tests of source lines. It is only read, and never run.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace shop {
struct Basket {
  std::vector<int> prices;
  int total() const {
    int sum = 0;
    for (int price : prices) sum += price;
    return sum;
  }
};
} // namespace shop

int discount(int price);

int dearest(std::map<std::string, shop::Basket> &baskets, const char *customer) {
  shop::Basket &basket = baskets[customer];
  std::sort(basket.prices.begin(), basket.prices.end(), [](int a, int b) { return discount(a) > discount(b); });
  return basket.total();
}
