#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataset/source.h"

namespace tqlint {

/// The input that data is read for. Formats that do not state a shape or a type take them from here.
struct Destination {
  std::string name;
  Shape shape;                            ///< From `wanted_shape`.
  TensorType type = TensorType::FLOAT32;  ///< From `fed_type`.
  Preprocessing preprocessing;

  /// The columns of the first table that was read for this input, which every other must have.
  std::vector<std::string> columns;
  std::string columns_from;  ///< That table's file.

  size_t sample_rate = 0;  ///< The rate in Hz that sound is brought to. 0 leaves it as it is.
};

enum class SampleFormat : uint8_t { image, npy, raw, sound, table };

/// The format that a file's extension stands for.
std::optional<SampleFormat> format_named(const std::string& path);

/// Pictures or recordings in a format that has no decoder here.
struct UnreadFormat {
  SampleFormat kind = SampleFormat::image;
  std::string remedy;
};

std::optional<UnreadFormat> unread_format_named(const std::string& path);

// Each throws Error, naming the file.

/// Any file but an .npz, by its contents or else its name.
SharedSource open_file(const Storage& file, const std::string& path, const Destination& destination);

/// The files of one format in a folder and below it, with labels from its subfolders.
SharedSource open_folder(const std::string& path, const Destination& destination);

/// One row for each image file. `facts` has the folder's name, labels and remarks.
SharedSource open_images(std::vector<std::string> paths, SourceFacts facts, const Destination& destination);

/// Samples one after another, in the input's type and shape, with no header.
Array read_raw(const Storage& file, const std::string& path, const Destination& destination);

/// Sound must have the rate of the sound in `other_file`. A rate of 0 is that of data which is no sound.
void check_sample_rate(const SourceFacts& facts, size_t other_rate, const std::string& other_file);

SharedSource open_sound(const Storage& file, const std::string& path, const Destination& destination);
SharedSource open_table(const Storage& file, const std::string& path, const Destination& destination);

}  // namespace tqlint
