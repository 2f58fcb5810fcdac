#include "dataset/names.h"

#include <cstdlib>
#include <memory>
#include <new>

#include <utf8proc.h>

#include "base/text.h"

namespace tqlint {

std::string folded_name(const std::string& name) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> mapped(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(valid_utf8(name).c_str())), std::free);
  if (!mapped) {
    throw std::bad_alloc();
  }
  std::string key(reinterpret_cast<const char*>(mapped.get()));
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '\t' || c == '\n'; });
  key.erase(key.find_last_not_of(".,;:!") + 1);
  return key;
}

NameIndex::NameIndex(std::span<const std::string> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    exact_[names[i]].push_back(i);
    folded_[folded_name(names[i])].push_back(i);
  }
}

std::vector<size_t> NameIndex::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) {
    return found->second;
  }
  const auto found = folded_.find(folded_name(name));
  return found == folded_.end() ? std::vector<size_t>{} : found->second;
}

}  // namespace tqlint
