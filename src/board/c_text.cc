#include "board/c_text.h"

#include <cmath>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "dataset/ascii.h"

namespace tqlint {
namespace {

/// Small letters and digits, with one underscore between runs of them: C reserves names with two.
std::string words_of(const std::string& name) {
  constexpr size_t longest = 48;
  std::string words;
  bool is_apart = false;
  for (const char c : lowercase(name)) {
    if (!is_digit(c) && (c < 'a' || c > 'z')) {
      is_apart = !words.empty();
    } else if (words.size() < longest) {
      words += is_apart ? std::string{'_', c} : std::string{c};
      is_apart = false;
    }
  }
  return words;
}

}  // namespace

CFile c_file_of(const std::string& path) {
  const std::string extension = lowercase(std::filesystem::path(path).extension().string());
  if (extension == ".h" || extension == ".hpp") {
    return CFile::header;
  }
  return extension == ".c" || extension == ".cc" || extension == ".cpp" ? CFile::source : CFile::none;
}

bool is_own_c_file(std::string_view text) {
  return text.substr(0, text.find('\n')).find(", written by tqlint.") != std::string_view::npos;
}

std::string c_prefix_of(const std::string& path) {
  const std::string words = words_of(std::filesystem::path(path).stem().string());
  if (words.empty()) {
    return "model";
  }
  return is_digit(words.front()) ? "model_" + words : words;
}

std::string uppercase(std::string text) {
  for (char& c : text) {
    c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return text;
}

std::string c_float(float value) {
  if (std::isnan(value)) {
    return "NAN";
  }
  if (std::isinf(value)) {
    return value > 0 ? "INFINITY" : "-INFINITY";
  }
  const std::string digits = fmt::format("{}", value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string_view c_type_of(TensorType type) {
  switch (type) {
    case TensorType::FLOAT32:
      return "float";
    case TensorType::INT8:
      return "int8_t";
    case TensorType::UINT8:
    case TensorType::BOOL:
      return "uint8_t";
    case TensorType::INT16:
      return "int16_t";
    case TensorType::UINT16:
      return "uint16_t";
    case TensorType::INT32:
      return "int32_t";
    case TensorType::UINT32:
      return "uint32_t";
    case TensorType::INT64:
      return "int64_t";
    default:
      return "";
  }
}

std::vector<LabelledPort> labelled_ports(const Model& model, Side side) {
  const std::string noun = name_of(side);
  const std::vector<Entry> entries = entries_of(model);
  std::vector<LabelledPort> all;
  std::set<std::string> taken;
  for (const Entry& entry : entries) {
    const std::vector<Port>& ports = entry.ports(side);
    for (size_t position = 0; position < ports.size(); ++position) {
      std::string name = entries.size() > 1 ? entry.key : "";
      name = words_of(ports.size() > 1 ? name + " " + ports[position].name : name);
      const bool has_noun = name.starts_with(noun + "_");
      const std::string stem = has_noun ? name : noun + (name.empty() ? "" : "_") + name;
      std::string label = stem;
      for (int copy = 2; !taken.insert(label).second; ++copy) {
        label = fmt::format("{}_{}", stem, copy);
      }
      all.push_back({ports[position], label, position});
    }
  }
  return all;
}

}  // namespace tqlint
