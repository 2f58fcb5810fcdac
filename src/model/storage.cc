#include "model/storage.h"

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace tqlint {
namespace {

namespace fs = std::filesystem;

bool leaves(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

}  // namespace

std::string locate_weights(const std::string& model_path, const std::string& name) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(fs::absolute(model_path, error).parent_path(), error);
  const bool named_outside =
      leaves(fs::path(name).lexically_normal()) || name.find('\0') != std::string::npos;
  const fs::path file = named_outside ? fs::path() : fs::weakly_canonical(folder / name, error);
  if (named_outside || (!error && leaves(file.lexically_relative(folder)))) {
    fail("its weights are in '{}', outside the model's folder, where tqlint does not follow",
         printable(name));
  }
  if (!fs::is_regular_file(file, error)) {
    fail("its weights are in '{}', and there is no such file beside the model", printable(name));
  }
  return file;
}

Bytes range_of(const Bytes& file, uint64_t offset, uint64_t size, std::string_view what) {
  if (offset > file.size() || size > file.size() - offset) {
    fail("truncated or damaged: {} takes {} from byte {}, but the file ends at byte {}", what,
         counted(size, "byte"), offset, file.size());
  }
  return file.slice(offset, size);
}

const Bytes& WeightFiles::open(const std::string& name) {
  auto found = files_.find(name);
  if (found == files_.end()) {
    found = files_.emplace(name, map_file(locate_weights(model_path_, name))).first;
    total_size_ += found->second.size();
  }
  return found->second;
}

}  // namespace tqlint
