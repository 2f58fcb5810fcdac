#include "dataset/foreign.h"

#include <array>

namespace tqlint {
namespace {

struct Mark {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::string_view web_page = "this is an HTML page; download the file itself";
constexpr std::string_view pickle = "this is a Python pickle, which tqlint never loads; save it with np.save";
constexpr std::string_view other_audio = "this is compressed audio; convert it to WAV";

constexpr std::array marks{
    Mark{0, "version https://git-lfs", "this is a Git LFS pointer; fetch the file with git lfs pull"},
    Mark{0, "<!DOCTYPE", web_page},
    Mark{0, "<!doctype", web_page},
    Mark{0, "<html", web_page},
    Mark{0, "\x80\x02", pickle},
    Mark{0, "\x80\x03", pickle},
    Mark{0, "\x80\x04", pickle},
    Mark{0, "\x80\x05", pickle},
    Mark{0, "\x89HDF", "this is an HDF5 file; save the samples with np.save"},
    Mark{0, "PAR1", "this is a Parquet file; save the samples as CSV or with np.save"},
    Mark{0, "\xD0\xCF\x11\xE0", "this is an Excel workbook; save the sheet as CSV"},
    Mark{0, "\x1F\x8B", "this is compressed with gzip; unpack it"},
    Mark{0, "GIF8", "this is a GIF image; convert it to PNG"},
    Mark{8, "WEBP", "this is a WebP image; convert it to PNG or JPEG"},
    Mark{4, "ftyp", "this is a HEIF or AVIF image, or a video; convert it to PNG or JPEG"},
    Mark{0, "fLaC", other_audio},
    Mark{0, "OggS", other_audio},
    Mark{4, "TFL3", "this is a model, not data"},
};

}  // namespace

std::optional<std::string_view> describe_foreign(const Bytes& start) {
  if (start.empty()) {
    return "the file is empty";
  }
  for (const Mark& mark : marks) {
    if (start.size() > mark.offset && start.text().substr(mark.offset).starts_with(mark.bytes)) {
      return mark.description;
    }
  }
  return std::nullopt;
}

}  // namespace tqlint
