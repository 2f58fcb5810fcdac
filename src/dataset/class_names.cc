#include "dataset/class_names.h"

#include <algorithm>

#include "base/error.h"
#include "dataset/metadata.h"
#include "dataset/table/records.h"
#include "dataset/zip.h"
#include "model/archive.h"

namespace tqlint {
namespace {

/// The cells of all the lines that are no comments.
std::vector<std::string> cells_of(const Storage& text, char delimiter) {
  std::vector<std::string> cells;
  Records records(text, delimiter);
  for (Record record; records.next(record);) {
    if (!record.is_comment) {
      std::ranges::move(record.cells, std::back_inserter(cells));
    }
  }
  return cells;
}

/// "0 cat", "1 dog", as Teachable Machine and Coral write them, or counted from 1. Other lines are names as
/// they stand.
std::vector<std::string> without_numbers(const std::vector<std::string>& lines) {
  const size_t first = !lines.empty() && lines.front().starts_with('1') ? 1 : 0;
  std::vector<std::string> names;
  for (const std::string& line : lines) {
    const std::string number = std::to_string(first + names.size());
    const size_t start = line.find_first_not_of(" \t,:;", number.size());
    if (!line.starts_with(number) || start == number.size() || start == std::string::npos) {
      return lines;
    }
    names.push_back(line.substr(start));
  }
  return names;
}

std::vector<std::string> names_in_archive(const Model& model, const std::string& name) {
  // The archive's offsets count from the start of the model's file.
  std::vector<std::byte> archive(model.archive.view().begin(), model.archive.view().end());
  relocate_archive(archive, 0);
  try {
    for (const ZipMember& member : zip_members(Storage(Bytes::of(std::move(archive))), name)) {
      if (member.name == name) {
        return read_class_names(unpack(member, name), name);
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): metadata that is damaged says nothing.
  }
  return {};
}

}  // namespace

size_t classes_scored(const Tensor& output) {
  const Shape& shape = output.shape;
  const auto long_axes = std::ssize(shape) - std::ranges::count(shape, 1);
  if (long_axes != 1) {
    return long_axes == 0 ? 2 : 0;
  }
  // Classes lie along the last axis, or are the C of [1,C,1,1].
  const int size = shape.size() == 4 ? std::max(shape[1], shape[3]) : shape.back();
  return size > 1 ? size : 0;
}

std::optional<size_t> output_scoring(size_t classes, const Model& model, const Entry& entry) {
  for (size_t i = 0; classes > 0 && i < entry.outputs.size(); ++i) {
    if (classes_scored(model.tensor(entry.outputs[i].tensor)) == classes) {
      return i;
    }
  }
  return std::nullopt;
}

std::vector<std::string> read_class_names(const Storage& file, const std::string& path) {
  const Storage text = text_of(file, path);
  const std::vector<std::string> lines = cells_of(text, '\0');
  if (!lines.empty() && (lines[0] == "[" || lines[0].starts_with("[\"") || lines[0].starts_with('{'))) {
    fail("{}: this is JSON; write the name of one class on each line", path);
  }
  return lines.size() == 1 ? cells_of(text, ',') : without_numbers(lines);
}

std::vector<std::string> declared_class_names(const Model& model, Place output) {
  const std::string file = Declarations(model).labels_file(output);
  const std::vector<std::string> names =
      file.empty() ? std::vector<std::string>{} : names_in_archive(model, file);
  return names.size() == classes_scored(model.tensor(output)) ? names : std::vector<std::string>{};
}

}  // namespace tqlint
