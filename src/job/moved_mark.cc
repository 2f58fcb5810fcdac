#include "job/moved_mark.h"

#include "base/error.h"
#include "model/edit.h"

namespace tqlint {
namespace {

constexpr std::string_view mark_name = "tqlint_moved_normalization";
constexpr std::string_view mark_version = "1";

}  // namespace

void mark_normalization_moved(Model& model) {
  set_metadata(model, std::string(mark_name), Bytes::of(mark_version));
}

void refuse_unlike_normalization(const Model& reference, const Model& quantized) {
  if (find_metadata(quantized, mark_name) != nullptr && find_metadata(reference, mark_name) == nullptr) {
    fail(
        "the quantized model was written with --move-normalization, so it works in other units than this "
        "float "
        "model. Write its float twin with `tqlint fix FLOAT --data DATA --move-normalization -o TWIN`, and "
        "compare "
        "it with that, passing the input's constants as --mean and --std");
  }
}

}  // namespace tqlint
