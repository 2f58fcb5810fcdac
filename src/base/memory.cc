#include "base/memory.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

namespace tqlint {
namespace {

namespace fs = std::filesystem;

constexpr size_t stack_bytes = size_t{8} << 20U;
constexpr size_t heap_bytes = size_t{64} << 20U;  // The addresses that glibc reserves for each thread.

/// Looking at the limits takes system calls, so a thread does it once for so many bytes.
constexpr size_t bytes_between_looks = size_t{32} << 20U;

size_t in_bytes(size_t pages) {
  return pages * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

/// What the process holds, in pages. All zero on a system that does not tell.
struct Held {
  size_t mapped = 0;
  size_t resident = 0;
  size_t from_files = 0;  ///< Of the resident ones. The system can drop these.
  size_t data = 0;
};

Held held_now() {
  Held held;
  size_t unused = 0;
  std::ifstream("/proc/self/statm") >> held.mapped >> held.resident >> held.from_files >> unused >> unused >>
      held.data;
  return held;
}

std::optional<size_t> container_limit() {
  std::ifstream file("/proc/self/cgroup");
  return cgroup_memory_limit({std::istreambuf_iterator<char>(file), {}}, "/sys/fs/cgroup");
}

std::optional<size_t> process_limit(int resource) {
  rlimit limit{};
  const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return is_set ? std::optional<size_t>(limit.rlim_cur) : std::nullopt;
}

}  // namespace

std::optional<size_t> cgroup_memory_limit(const std::string& membership, const std::string& root) {
  std::optional<size_t> lowest;
  std::istringstream lines(membership);
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && controllers.find("memory") == std::string::npos) {
      continue;
    }
    // A container may see its own group at the root, and none of the folders that the name has.
    fs::path folder = fs::path(root) / controllers;
    for (const fs::path& part : fs::path(group)) {
      folder /= part.relative_path();
      size_t limit = 0;
      if (std::ifstream(folder / (is_v2 ? "memory.max" : "memory.limit_in_bytes")) >> limit) {
        lowest = std::min(limit, lowest.value_or(limit));
      }
    }
  }
  return lowest;
}

std::vector<MemoryLimit> memory_limits() {
  static const std::optional<size_t> container = container_limit();
  const Held held = held_now();
  std::vector<MemoryLimit> limits;
  const auto add = [&](std::string_view name, std::optional<size_t> most, size_t pages, size_t thread_bytes) {
    if (most) {
      limits.push_back({name, *most - std::min(*most, in_bytes(pages)), thread_bytes});
    }
  };
  add("the machine", in_bytes(sysconf(_SC_PHYS_PAGES)), held.resident - held.from_files, 0);
  add("the container", container, held.resident - held.from_files, 0);
  add("ulimit -v", process_limit(RLIMIT_AS), held.mapped, stack_bytes + heap_bytes);
  add("ulimit -d", process_limit(RLIMIT_DATA), held.data, stack_bytes);
  return limits;
}

void require_memory(double bytes, std::string_view activity) {
  const MemoryLimit tightest = std::ranges::min(memory_limits(), {}, &MemoryLimit::left);
  if (bytes > static_cast<double>(tightest.left)) {
    constexpr double most_counted = 1e18;
    fail<ResourceError>("there is not enough memory: {} takes {} {}, and {} leaves {}", activity,
                        bytes > most_counted ? "over" : "about",
                        byte_count(static_cast<size_t>(std::min(bytes, most_counted))), tightest.name,
                        byte_count(tightest.left));
  }
}

void announce_allocation(size_t bytes) {
  thread_local size_t since_last_look = 0;
  since_last_look += bytes;
  if (since_last_look >= bytes_between_looks) {
    since_last_look = 0;
    require_memory(static_cast<double>(std::max(bytes, bytes_between_looks)), "the next step");
  }
}

}  // namespace tqlint
