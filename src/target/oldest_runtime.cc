#include "target/oldest_runtime.h"

#include <algorithm>
#include <string>

#include "model/edit.h"

namespace tqlint {

std::optional<Release> oldest_runtime(const Model& model) {
  std::optional<Release> oldest;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    oldest = std::max(oldest, first_release(op.code, op.version));
  }
  return oldest;
}

void record_oldest_runtime(Model& model) {
  if (const std::optional<Release> oldest = oldest_runtime(model)) {
    std::string text = to_string(*oldest) + ".0";
    text.resize(16);  // LiteRT expects this length, padded with NULs.
    set_metadata(model, std::string(oldest_runtime_entry), Bytes::of(std::string_view(text)));
  }
}

}  // namespace tqlint
