#include "dataset/foreign.h"

#include <array>

namespace tqlint {
namespace {

struct Mark {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::array marks{
    Mark{0, "PAR1", "this is a Parquet file; save the samples as CSV or with np.save"},
    Mark{0, "\xD0\xCF\x11\xE0", "this is an Excel workbook; save the sheet as CSV"},
    Mark{0, "GIF8", "this is a GIF image; convert it to PNG"},
    Mark{4, "ftyp", "this is HEIC, AVIF, M4A or a video; convert a picture to JPEG or PNG, and sound to WAV"},
};

}  // namespace

std::optional<std::string_view> describe_foreign(const Bytes& start) {
  for (const Mark& mark : marks) {
    if (start.size() > mark.offset && start.text().substr(mark.offset).starts_with(mark.bytes)) {
      return mark.description;
    }
  }
  return describe_foreign(kind_of_file(start));
}

std::optional<std::string_view> describe_foreign(FileKind kind) {
  switch (kind) {
    case FileKind::empty:
      return "the file is empty";
    case FileKind::git_lfs_pointer:
      return "this is a Git LFS pointer; fetch the real file with `git lfs pull`";
    case FileKind::html:
      return "this is an HTML page; download it again, from the link to the raw file";
    case FileKind::json:
      return "this is JSON; save the samples as CSV or with np.save";
    case FileKind::pytorch:
      return "this is a PyTorch file or a pickle, which tqlint never loads; save the samples with np.save";
    case FileKind::keras:
      return "this is a Keras or HDF5 file; save the samples with np.save";
    case FileKind::gzip:
      return "this is a gzip archive; unpack it";
    case FileKind::tflite:
    case FileKind::onnx:
    case FileKind::saved_model:
      return "this is a model, not data";
    default:
      return std::nullopt;
  }
}

}  // namespace tqlint
