#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/fit.h"
#include "dataset/readers.h"
#include "dataset/sound/resample.h"
#include "dataset/windows.h"

namespace tqlint {
namespace {

/// How windows of a recording are laid out for the model.
struct Arrangement {
  size_t rate = 0;
  Windows windows;
  size_t channels = 1;  ///< The recording's, or 1 for their mean.
  bool channels_first = false;
  int pcm_bits = 0;  ///< For an input that takes integers. Else 0.
};

class SoundSource final : public Source {
 public:
  SoundSource(Recording recording, const Arrangement& arrangement, SourceFacts facts)
      : Source(std::move(facts)), recording_(std::move(recording)), arrangement_(arrangement) {}

  Elements read(size_t row) const override {
    const auto& [rate, windows, channels, channels_first, pcm_bits] = arrangement_;
    const std::vector<float> stored = read_at(recording_, rate, row * windows.step, windows.length);
    const size_t mixed = recording_.channels() / channels;
    std::vector<double> numbers(windows.length * channels);
    for (size_t i = 0; i < stored.size(); ++i) {
      const size_t frame = i / recording_.channels();
      const size_t channel = i % channels;
      numbers[channels_first ? channel * windows.length + frame : frame * channels + channel] +=
          stored[i] / static_cast<double>(mixed);
    }
    if (pcm_bits > 0) {
      const double full_scale = std::ldexp(1, pcm_bits - 1);
      for (double& number : numbers) {
        number = std::clamp(std::round(number * full_scale), -full_scale, full_scale - 1);
      }
    }
    return {stored_float64, Bytes::of(std::move(numbers))};
  }

 private:
  Recording recording_;
  Arrangement arrangement_;
};

/// An int16 input takes 16-bit PCM, whatever the file holds. Other integers do not say, so the file does.
int pcm_bits_for(TensorType input, const Recording& recording) {
  if (input == TensorType::FLOAT32) {
    return 0;
  }
  return input == TensorType::INT16 || recording.pcm_bits() == 0 ? 16 : recording.pcm_bits();
}

Arrangement arrange(const Recording& recording, const std::string& path, const Destination& destination) {
  const size_t rate = destination.sample_rate == 0 ? recording.rate() : destination.sample_rate;
  const size_t frames = row_count(frames_at(recording, rate), path);
  // [16000,1] is one clip; [4,16000] is a batch of them.
  const bool batched = !destination.shape.empty() && destination.shape.front() < destination.shape.back();
  const Shape shape = batched ? single_of(destination.shape) : destination.shape;
  for (const size_t channels : {recording.channels(), size_t{1}}) {
    if (const std::optional<Sequence> sequence = sequence_of(shape, channels)) {
      return {rate, windows_over(frames, sequence->length, destination.preprocessing), channels,
              sequence->channels_first, pcm_bits_for(destination.type, recording)};
    }
  }
  fail(
      "{}: the input '{}' has shape {}, which is not that of raw audio; if it takes features such as a "
      "spectrogram, compute them as in training and save them with np.save",
      path, destination.name, to_string(destination.shape));
}

}  // namespace

void check_sample_rate(const SourceFacts& facts, size_t other_rate, const std::string& other_file) {
  if (facts.sample_rate != 0 && other_rate != 0 && facts.sample_rate != other_rate) {
    fail("{}: it is sampled at {} Hz, but {} at {} Hz; give the model's rate with --sample-rate", facts.file,
         facts.sample_rate, other_file, other_rate);
  }
}

SharedSource open_sound(const Storage& file, const std::string& path, const Destination& destination) {
  Recording recording(file, path);
  const Shape stored_shape{row_count(recording.frames(), path), static_cast<int>(recording.channels())};
  Arrangement arrangement = arrange(recording, path, destination);
  Windows& windows = arrangement.windows;
  SourceFacts facts{
      .file = path,
      .stored_shape = stored_shape,
      .stored_type = recording.pcm_bits() == 0 ? "float32" : fmt::format("int{}", recording.pcm_bits()),
      .steps = {fmt::format("decode at {} Hz", recording.rate())},
      .sample_rate = arrangement.rate,
      .windows = true};
  if (arrangement.rate != recording.rate()) {
    facts.steps.push_back(fmt::format("resample to {} Hz", arrangement.rate));
  }
  if (arrangement.pcm_bits != recording.pcm_bits()) {
    facts.steps.push_back(arrangement.pcm_bits == 0 ? "scale to -1..1"
                                                    : fmt::format("scale to {} bits", arrangement.pcm_bits));
  }
  if (arrangement.channels != recording.channels()) {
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
  return std::make_shared<SoundSource>(std::move(recording), arrangement, std::move(facts));
}

}  // namespace tqlint
