#include "dataset/sound/resample.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include <soxr.h>

#include "base/error.h"
#include "dataset/codec_library.h"

namespace tqlint {
namespace {

/// More than the filter reaches to either side, in frames of the lower rate.
constexpr size_t filter_reach = 256;

struct Soxr {
  SharedLibrary library = codec_library("libsoxr", 0);
  TQLINT_IMPORT(library, soxr_oneshot);
  TQLINT_IMPORT(library, soxr_quality_spec);
  soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
};

size_t divided_up(size_t number, size_t divisor) {
  return (number + divisor - 1) / divisor;
}

/// The first `frames` frames of the result, with silence where there is no more.
std::vector<float> resampled(const std::vector<float>& numbers, const Recording& from, size_t rate,
                             size_t frames) {
  // soxr keeps its FFT tables in globals.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const Soxr soxr;
  std::vector<float> result(frames * from.channels());
  if (const soxr_error_t error =
          soxr.soxr_oneshot(static_cast<double>(from.rate()), static_cast<double>(rate), from.channels(),
                            numbers.data(), numbers.size() / from.channels(), nullptr, result.data(), frames,
                            nullptr, nullptr, &soxr.quality, nullptr)) {
    fail("sound cannot be resampled from {} Hz to {} Hz: {}", from.rate(), rate, error);
  }
  return result;
}

}  // namespace

size_t frames_at(const Recording& recording, size_t rate) {
  return divided_up(recording.frames() * rate, recording.rate());
}

std::vector<float> read_at(const Recording& recording, size_t rate, size_t first, size_t count) {
  if (rate == recording.rate()) {
    return recording.read(first, count);
  }
  // Frames of the two rates coincide once a period. A piece that starts at such a place, and has a margin,
  // gives what the whole recording would.
  const size_t periods_a_second = std::gcd(rate, recording.rate());
  const size_t old_period = recording.rate() / periods_a_second;
  const size_t new_period = rate / periods_a_second;
  const size_t margin = divided_up(filter_reach, std::min(old_period, new_period));
  const size_t start = std::max(first / new_period, margin) - margin;
  const size_t end = divided_up(first + count, new_period) + margin;
  const size_t skipped = first - start * new_period;
  std::vector<float> numbers = resampled(recording.read(start * old_period, (end - start) * old_period),
                                         recording, rate, skipped + count);
  numbers.erase(numbers.begin(), numbers.begin() + static_cast<ptrdiff_t>(skipped * recording.channels()));
  return numbers;
}

}  // namespace tqlint
