#include "base/parallel.h"

#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include "base/error.h"

namespace tqlint {

TEST_CASE("results merge in item order, though the first item finishes after the second") {
  std::atomic<bool> second_is_done = false;
  std::vector<size_t> merged;
  for_each_in_order({.threads = 3}, "test", 100, [&](int /*thread*/, size_t item) -> Merge {
    while (item == 0 && !second_is_done) {
      std::this_thread::yield();
    }
    if (item == 1) {
      second_is_done = true;
    }
    return [&merged, item] { merged.push_back(item); };
  });
  std::vector<size_t> expected(100);
  std::iota(expected.begin(), expected.end(), size_t{0});
  CHECK(merged == expected);
}

TEST_CASE("the first item's failure is the one reported, at any thread count") {
  const auto work = [](int /*thread*/, size_t item) -> Merge {
    if (item >= 5) {
      fail("item {}", item);
    }
    return [] {};
  };
  for (const int threads : {1, 4}) {
    CHECK_THROWS_WITH_AS(for_each_in_order({.threads = threads}, "test", 1000, work), "item 5", Error);
  }
}

TEST_CASE("progress can stop the work") {
  std::atomic<size_t> started = 0;
  const Workers workers{
      2, [](std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) { fail("stopped"); }};
  const auto work = [&](int /*thread*/, size_t /*item*/) -> Merge {
    ++started;
    return [] {};
  };
  CHECK_THROWS_AS(for_each_in_order(workers, "test", 1000, work), Error);
  CHECK(started.load() < 100);
}

}  // namespace tqlint
