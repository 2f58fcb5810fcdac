#include "base/memory.h"

#include <filesystem>
#include <fstream>

#include <doctest/doctest.h>
#include <unistd.h>

namespace tqlint {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the lowest limit of a control group and of those above it counts") {
  const fs::path root = fs::temp_directory_path() / ("tqlint-cgroups-" + std::to_string(getpid()));
  const auto put = [&](const fs::path& file, const char* text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  put("jobs/memory.max", "3000\n");
  put("jobs/a:b/memory.max", "2000\n");
  put("jobs/free/memory.max", "max\n");
  put("memory/memory.limit_in_bytes", "5000\n");
  put("memory/job/memory.limit_in_bytes", "9223372036854771712\n");

  CHECK(cgroup_memory_limit("0::/jobs/a:b\n", root) == 2000);
  CHECK(cgroup_memory_limit("0::/jobs/free\n", root) == 3000);
  CHECK(cgroup_memory_limit("5:cpu:/jobs\n4:memory:/job\n0::/\n", root) == 5000);
  CHECK(cgroup_memory_limit("4:memory:/docker/unseen\n", root) == 5000);
  CHECK_FALSE(cgroup_memory_limit("0::/\n", root));
  CHECK_FALSE(cgroup_memory_limit("", root));
  fs::remove_all(root);
}

TEST_CASE("what no machine has is refused") {
  CHECK_NOTHROW(require_memory(1000, "this"));
  CHECK_THROWS_AS(require_memory(1e30, "this"), ResourceError);
}

}  // namespace
}  // namespace tqlint
