#include "dataset/readers.h"

#include <array>
#include <filesystem>

#include "dataset/ascii.h"
#include "dataset/foreign.h"
#include "dataset/npy.h"
#include "dataset/table/records.h"
#include "model/foreign.h"

namespace tqlint {
namespace {

constexpr std::array<std::pair<std::string_view, SampleFormat>, 16> extensions{{
    {".jpg", SampleFormat::image},
    {".jpeg", SampleFormat::image},
    {".jpe", SampleFormat::image},
    {".jfif", SampleFormat::image},
    {".jif", SampleFormat::image},
    {".pjpeg", SampleFormat::image},
    {".pjp", SampleFormat::image},
    {".webp", SampleFormat::image},
    {".png", SampleFormat::image},
    {".bmp", SampleFormat::image},
    {".npy", SampleFormat::npy},
    {".bin", SampleFormat::raw},
    {".raw", SampleFormat::raw},
    {".wav", SampleFormat::wav},
    {".csv", SampleFormat::table},
    {".tsv", SampleFormat::table},
}};

SampleFormat format_of(const Storage& file, const std::string& path) {
  const Bytes start = file.read(0, 512);
  const std::optional<SampleFormat> named = format_named(path);
  if (start.text().starts_with(npy_magic)) {
    return SampleFormat::npy;
  }
  refuse_failed_download(start, path);
  if (named == SampleFormat::raw) {  // which may start with any other bytes
    return SampleFormat::raw;
  }
  if (const std::optional<std::string_view> description = describe_foreign(start)) {
    fail("{}: {}", path, *description);
  }
  if (named) {
    return *named;
  }
  if (start.text().starts_with("RIFF")) {
    return SampleFormat::wav;
  }
  if (!is_utf16(start.text()) && start.text().find('\0') != std::string_view::npos) {
    fail(
        "{}: this is none of .npy, .npz, CSV, WAV, JPEG, PNG, WebP or BMP; a file of raw samples must end in "
        ".bin",
        path);
  }
  return SampleFormat::table;
}

}  // namespace

std::optional<SampleFormat> format_named(const std::string& path) {
  const std::string extension = lowercase(std::filesystem::path(path).extension());
  for (const auto& [known, format] : extensions) {
    if (extension == known) {
      return format;
    }
  }
  return std::nullopt;
}

SharedSource open_file(const Storage& file, const std::string& path, const Destination& destination) {
  switch (format_of(file, path)) {
    case SampleFormat::image:
      return open_images({path}, {.file = path}, destination);
    case SampleFormat::npy:
      return array_source(read_npy(file, path), {.file = path});
    case SampleFormat::raw:
      return array_source(read_raw(file, path, destination), {.file = path});
    case SampleFormat::wav:
      return open_wav(file, path, destination);
    case SampleFormat::table:
      break;
  }
  return open_table(file, path, destination);
}

}  // namespace tqlint
