#include "options/products.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "board/c_text.h"
#include "board/self_test.h"
#include "model/edit.h"
#include "model/foreign.h"
#include "model/quantized.h"
#include "model/read.h"
#include "options/saved_configuration.h"
#include "report/baseline_file.h"

namespace tqlint {
namespace {

constexpr std::string_view mark_name = "tqlint_output";

std::string_view mark_of(Product product) {
  switch (product) {
    case Product::repaired:
      return "repaired";
    case Product::head:
      return "head";
    case Product::tail:
      return "tail";
    default:
      return "quantized";
  }
}

bool is_float(const Model& model) {
  return !first_quantized_operator(model).exists();
}

bool is_earlier_model(const Bytes& file, const std::string& path, Product product) {
  // Text under a model's name only holds its place, as a Git LFS pointer does.
  if (const FileKind kind = kind_of_file(file); kind != FileKind::tflite) {
    return path.ends_with(".tflite") && (kind == FileKind::text || kind == FileKind::git_lfs_pointer);
  }
  try {
    const Model model = read_model(file, path);
    const Metadata* mark = find_metadata(model, mark_name);
    return !is_float(model) || (mark != nullptr && mark->data.text() == mark_of(product));
  } catch (const Error&) {
    return false;
  }
}

bool is_earlier(Product product, const Bytes& file, const std::string& path) {
  const auto opens_with_one_of = [&](std::initializer_list<std::string_view> marks) {
    constexpr size_t opening = 256;
    return std::ranges::any_of(marks, [&](std::string_view mark) {
      return file.text().substr(0, opening).find(mark) != std::string_view::npos;
    });
  };
  const bool is_own_source = c_file_of(path) != CFile::none && is_own_c_file(file.text());
  switch (product) {
    case Product::ranges:
      return opens_with_one_of({R"("tqlint-ranges")"});
    case Product::configuration:
      return is_saved_configuration(file.text(), path);
    case Product::self_test:
      return is_own_source || is_self_test_archive(file);
    case Product::samples:
      return opens_with_one_of({"\x93NUMPY", "\x89PNG"});
    case Product::report:
      return is_json_report(file.text()) ||
             opens_with_one_of({R"("name": "tqlint")",
                                "## tqlint: ", "content=\"default-src 'none'; style-src 'unsafe-inline';"});
    case Product::diagram:
      return opens_with_one_of({"digraph model {", R"(class="graph")", "\x89PNG"});
    default:
      return is_own_source || is_earlier_model(file, path, product);
  }
}

}  // namespace

Model marked_as(Product product, Model model) {
  remove_metadata(model, mark_name);
  if (is_float(model)) {
    set_metadata(model, std::string(mark_name), Bytes::of(mark_of(product)));
  }
  return model;
}

void check_replaceable(const std::string& path, Product product) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing) || is_standard_output(path)) {
    return;
  }
  if (const Bytes file = map_file(path); file.size() > 0 && !is_earlier(product, file, path)) {
    fail(
        "{}: this file is not an earlier output of the same kind, and would be lost; choose another name for "
        "the output, or delete the file first",
        path);
  }
}

}  // namespace tqlint
