#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "dataset/fit.h"
#include "dataset/little_endian.h"
#include "dataset/readers.h"
#include "dataset/windows.h"

namespace tqlint {
namespace {

constexpr uint64_t integer_coding = 1;
constexpr uint64_t float_coding = 3;
constexpr uint64_t extensible_coding = 0xFFFE;

/// A frame is one number for each channel.
struct Recording {
  bool is_float = false;
  size_t channels = 0;
  size_t rate = 0;
  size_t number_bytes = 0;
  Storage data;

  size_t frame_bytes() const { return channels * number_bytes; }
  size_t frames() const { return data.size() / frame_bytes(); }
  double full_scale() const { return is_float ? 1 : std::ldexp(1, static_cast<int>(8 * number_bytes - 1)); }

  double number(const Bytes& bytes, size_t index) const {
    const uint64_t bits = little_endian(bytes, index * number_bytes, number_bytes);
    if (is_float) {
      return number_bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                               : std::bit_cast<double>(bits);
    }
    const auto value = static_cast<double>(bits);
    if (number_bytes == 1) {  // the only unsigned size
      return value - full_scale();
    }
    return value < full_scale() ? value : value - 2 * full_scale();
  }
};

Recording read_format(const Bytes& chunk, const std::string& path) {
  uint64_t coding = little_endian(chunk, 0, 2);
  if (coding == extensible_coding) {
    coding = little_endian(chunk, 24, 2);
  }
  Recording recording{.is_float = coding == float_coding,
                      .channels = little_endian(chunk, 2, 2),
                      .rate = little_endian(chunk, 4, 4),
                      .number_bytes = (little_endian(chunk, 14, 2) + 7) / 8};
  const size_t size = recording.number_bytes;
  const bool known =
      recording.is_float ? size == 4 || size == 8 : coding == integer_coding && size >= 1 && size <= 4;
  if (!known || recording.channels == 0) {
    fail("{}: the WAV file is compressed or damaged; convert it to 16-bit PCM", path);
  }
  return recording;
}

Recording read_recording(const Storage& file, const std::string& path) {
  const Bytes start = file.read(0, 12);
  if (!start.text().starts_with("RIFF") || !start.text().ends_with("WAVE")) {
    fail("{}: this is not a WAV file", path);
  }
  std::optional<Recording> recording;
  for (size_t offset = start.size(); offset + 8 <= file.size();) {
    const Bytes header = file.read(offset, 8);
    const size_t size = little_endian(header, 4, 4);
    const Storage chunk = file.part(offset + 8, size);
    if (header.text().starts_with("fmt ")) {
      recording = read_format(chunk.read(0, 40), path);
    } else if (header.text().starts_with("data") && recording) {
      // A program that writes to a pipe cannot go back to fill in the size, and leaves about 2 or 4 GB there.
      if (chunk.size() < size && size < 0x7FFF0000) {
        break;
      }
      recording->data = chunk;
      return *recording;
    }
    offset += 8 + size + size % 2;
  }
  fail("{}: the WAV file is cut short or damaged", path);
}

/// How windows of a recording are laid out for the model.
struct Arrangement {
  Windows windows;
  size_t channels = 1;  ///< The recording's, or 1 for their mean.
  bool channels_first = false;
  double divisor = 1;
};

class WavSource final : public Source {
 public:
  WavSource(Recording recording, const Arrangement& arrangement, SourceFacts facts)
      : Source(std::move(facts)), recording_(std::move(recording)), arrangement_(arrangement) {}

  Elements read(size_t row) const override {
    const auto& [windows, channels, channels_first, divisor] = arrangement_;
    const size_t frame_bytes = recording_.frame_bytes();
    const Bytes bytes = recording_.data.read(row * windows.step * frame_bytes, windows.length * frame_bytes);
    const size_t mixed = recording_.channels / channels;
    std::vector<double> numbers(windows.length * channels);
    for (size_t i = 0; i < bytes.size() / frame_bytes * recording_.channels; ++i) {
      const size_t frame = i / recording_.channels;
      const size_t channel = i % channels;
      numbers[channels_first ? channel * windows.length + frame : frame * channels + channel] +=
          recording_.number(bytes, i) / divisor / static_cast<double>(mixed);
    }
    return {stored_float64, Bytes::of(std::move(numbers))};
  }

 private:
  Recording recording_;
  Arrangement arrangement_;
};

Arrangement arrange(const Recording& recording, const std::string& path, const Destination& destination) {
  // [16000,1] is one clip; [4,16000] is a batch of them.
  const bool batched = !destination.shape.empty() && destination.shape.front() < destination.shape.back();
  const Shape shape = batched ? single_of(destination.shape) : destination.shape;
  for (const size_t channels : {recording.channels, size_t{1}}) {
    if (const std::optional<Sequence> sequence = sequence_of(shape, channels)) {
      return {windows_over(recording.frames(), sequence->length, destination.preprocessing), channels,
              sequence->channels_first, destination.type == TensorType::FLOAT32 ? recording.full_scale() : 1};
    }
  }
  fail(
      "{}: the input '{}' has shape {}, which is not that of raw audio; if it takes features such as a "
      "spectrogram, compute them as in training and save them with np.save",
      path, destination.name, to_string(destination.shape));
}

}  // namespace

SharedSource open_wav(const Storage& file, const std::string& path, const Destination& destination) {
  Recording recording = read_recording(file, path);
  Arrangement arrangement = arrange(recording, path, destination);
  Windows& windows = arrangement.windows;
  SourceFacts facts{
      .file = path,
      .stored_shape = {row_count(recording.frames(), path), static_cast<int>(recording.channels)},
      .stored_type = fmt::format("{}{}", recording.is_float ? "float" : "int", 8 * recording.number_bytes),
      .steps = {fmt::format("decode at {} Hz", recording.rate)},
      .sample_rate = recording.rate};
  if (arrangement.divisor != 1) {
    facts.steps.emplace_back("scale to -1..1");
  }
  if (arrangement.channels != recording.channels) {
    facts.steps.emplace_back("average the channels");
  }
  if (windows.total == 0) {
    facts.remarks.push_back(fmt::format("{}: skipped, since it has no frames", path));
  } else if (windows.total > windows.length) {
    facts.steps.push_back(windows.describe("frame"));
  } else if (windows.total < windows.length) {
    facts.steps.push_back(fmt::format("pad short clips with silence to {} frames", windows.length));
    windows.total = windows.length;
  }
  if (arrangement.channels_first) {
    facts.steps.emplace_back("put the channels first");
  }
  if (std::optional<std::string> remark = windows.remark(path, "frame")) {
    facts.remarks.push_back(std::move(*remark));
  }
  facts.shape = windows.shape(arrangement.channels, arrangement.channels_first);
  return std::make_shared<WavSource>(std::move(recording), arrangement, std::move(facts));
}

}  // namespace tqlint
