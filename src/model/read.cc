#include "model/read.h"

#include "base/error.h"
#include "base/text.h"
#include "model/archive.h"
#include "model/extras.h"
#include "model/foreign.h"
#include "model/origins.h"
#include "model/storage.h"
#include "model/survey.h"
#include "model/unpack.h"
#include "model/validate.h"

namespace tqlint {
namespace {

/// FlatBuffers reads scalars in place. A mapped file is aligned for that; bytes from elsewhere may not be.
Bytes aligned_for_reading(const Bytes& file) {
  const bool aligned = reinterpret_cast<uintptr_t>(file.data()) % alignof(uint64_t) == 0;
  return aligned ? file : Bytes::of(file.text());
}

/// Runtimes ignore what a buffer holds past its tensor's last element. Without it, code may go by either
/// size.
void drop_surplus_bytes(Tensor& tensor) {
  if (tensor.is_constant() && element_size(tensor.type) != 0 && !sparsity_of(tensor)) {
    tensor.data = tensor.data.slice(0, element_count(tensor.shape) * element_size(tensor.type));
  }
}

Model read_tflite(const Bytes& file, const std::string& path) {
  Survey survey = verify_and_survey(file);
  Model model = unpack(file, path);
  validate(model);
  model.unknown_fields = std::move(survey.unknown_fields);
  model.archive = find_archive(file.slice(survey.end, file.size() - survey.end));
  for (const Place place : tensor_places(model)) {
    drop_surplus_bytes(model.tensor(place));
  }
  reset_origins(model);
  return model;
}

std::vector<std::string> weight_file_names(const Bytes& file) {
  if (kind_of_file(file) != FileKind::tflite) {
    return {};
  }
  const Bytes aligned = aligned_for_reading(file);
  try {
    verify_and_survey(aligned);
  } catch (const Error&) {
    return {};
  }
  return unpack_weight_file_names(aligned);
}

}  // namespace

Model read_model(const Bytes& file, const std::string& path) {
  if (const FileKind kind = kind_of_file(file); kind != FileKind::tflite) {
    fail("{}: {}", printable(path), why_not_a_model(kind));
  }
  try {
    return read_tflite(aligned_for_reading(file), path);
  } catch (const Error& error) {
    fail("{}: {}", printable(path), error.what());
  }
}

std::vector<std::string> weight_files_of(const Bytes& file, const std::string& path) {
  std::vector<std::string> paths;
  for (const std::string& name : weight_file_names(file)) {
    try {
      paths.push_back(locate_weights(path, name));
    } catch (const Error&) {
      continue;  // It would not be read.
    }
  }
  return paths;
}

}  // namespace tqlint
