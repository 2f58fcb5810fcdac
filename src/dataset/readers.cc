#include "dataset/readers.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "dataset/ascii.h"
#include "dataset/foreign.h"
#include "dataset/npy.h"
#include "dataset/table/records.h"
#include "model/foreign.h"

namespace tqlint {
namespace {

constexpr std::array<std::pair<std::string_view, SampleFormat>, 25> sample_extensions{{
    {".jpg", SampleFormat::image},  {".jpeg", SampleFormat::image}, {".jpe", SampleFormat::image},
    {".jfif", SampleFormat::image}, {".jif", SampleFormat::image},  {".pjpeg", SampleFormat::image},
    {".pjp", SampleFormat::image},  {".webp", SampleFormat::image}, {".png", SampleFormat::image},
    {".bmp", SampleFormat::image},  {".npy", SampleFormat::npy},    {".bin", SampleFormat::raw},
    {".raw", SampleFormat::raw},    {".wav", SampleFormat::sound},  {".wave", SampleFormat::sound},
    {".flac", SampleFormat::sound}, {".ogg", SampleFormat::sound},  {".oga", SampleFormat::sound},
    {".opus", SampleFormat::sound}, {".mp3", SampleFormat::sound},  {".aif", SampleFormat::sound},
    {".aiff", SampleFormat::sound}, {".caf", SampleFormat::sound},  {".csv", SampleFormat::table},
    {".tsv", SampleFormat::table},
}};

/// For a file whose name says nothing, such as a pipe.
constexpr std::array sound_marks{"RIFF", "fLaC", "OggS"};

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
  if (const std::optional<UnreadFormat> unread = unread_format_named(path)) {
    fail("{}: {}", path, unread->remedy);
  }
  const auto starts_with = [&](std::string_view mark) { return start.text().starts_with(mark); };
  if (std::ranges::any_of(sound_marks, starts_with)) {
    return SampleFormat::sound;
  }
  if (!is_utf16(start.text()) && start.text().find('\0') != std::string_view::npos) {
    fail(
        "{}: this is none of .npy, .npz, CSV, WAV, FLAC, Ogg, MP3, JPEG, PNG, WebP or BMP; a file of raw "
        "samples must end in .bin",
        path);
  }
  return SampleFormat::table;
}

}  // namespace

std::optional<SampleFormat> format_named(const std::string& path) {
  const std::string extension = lowercase(std::filesystem::path(path).extension());
  for (const auto& [known, format] : sample_extensions) {
    if (extension == known) {
      return format;
    }
  }
  return std::nullopt;
}

std::optional<UnreadFormat> unread_format_named(const std::string& path) {
  constexpr std::array images{".heic", ".heif", ".avif", ".gif", ".tif", ".tiff", ".jxl", ".jp2",
                              ".ppm",  ".pgm",  ".pbm",  ".pnm", ".tga", ".dng",  ".cr2", ".cr3",
                              ".nef",  ".arw",  ".orf",  ".raf", ".rw2", ".hif",  ".psd"};
  constexpr std::array sounds{".m4a",  ".aac",  ".wma", ".amr", ".3gp", ".3ga", ".mp4",
                              ".webm", ".weba", ".m4b", ".mka", ".qta", ".awb"};
  const std::string extension = lowercase(std::filesystem::path(path).extension());
  if (std::ranges::count(images, extension) > 0) {
    return UnreadFormat{SampleFormat::image,
                        fmt::format("tqlint does not read {0} images; convert them to JPEG or PNG, as with "
                                    "ImageMagick's `mogrify -format png *{0}`, and move the originals away",
                                    std::filesystem::path(path).extension().string())};
  }
  if (std::ranges::count(sounds, extension) > 0) {
    return UnreadFormat{
        SampleFormat::sound,
        fmt::format("tqlint does not read {0} recordings; convert them to WAV or FLAC, as with "
                    "`ffmpeg -i NAME{0} NAME.wav`, and move the originals away",
                    std::filesystem::path(path).extension().string())};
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
    case SampleFormat::sound:
      return open_sound(file, path, destination);
    case SampleFormat::table:
      break;
  }
  return open_table(file, path, destination);
}

}  // namespace tqlint
