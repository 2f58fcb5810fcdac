#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tqlint {

/// A job asks for more memory or arithmetic than it may have. This is no Error, since what catches those
/// would take it for a fault of one operator or one trial, and go on.
class ResourceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct MemoryLimit {
  std::string_view name;    ///< "the container".
  size_t left = 0;          ///< What it leaves beyond what this process holds.
  size_t thread_bytes = 0;  ///< What a further thread takes of it before doing any work.
};

/// Those of the machine, of the container and of `ulimit`, as far as there are any.
std::vector<MemoryLimit> memory_limits();

/// The lowest limit of the control groups in `membership`, which is what /proc/self/cgroup holds, and of
/// those above them. `root` is where they are mounted.
std::optional<size_t> cgroup_memory_limit(const std::string& membership, const std::string& root);

/// Throws a ResourceError if a limit leaves less than `bytes`. `activity` is what takes them: "running it".
void require_memory(double bytes, std::string_view activity);

/// To be called before each allocation whose size a model decides. What no estimate can foresee then ends in
/// a ResourceError too, where the system would kill the process.
void announce_allocation(size_t bytes);

}  // namespace tqlint
