#include "measure/measurements.h"

#include <algorithm>
#include <cmath>

namespace tqlint {
namespace {

double decibels(double signal, double noise) {
  if (noise == 0) {
    return exact_db;
  }
  const double ratio = 10 * std::log10(signal / noise);
  return std::isnan(ratio) ? -exact_db : std::clamp(ratio, -exact_db, exact_db);
}

}  // namespace

Deviation& Deviation::operator+=(const Deviation& other) {
  signal += other.signal;
  noise += other.noise;
  sum += other.sum;
  count += other.count;
  return *this;
}

double Deviation::sqnr_db() const {
  return decibels(signal, noise);
}

double Deviation::variation() const {
  return signal - (sum * sum / static_cast<double>(std::max<size_t>(count, 1)));
}

double Deviation::centred_sqnr_db() const {
  // A tensor that never varies has only its mean to lose.
  return decibels(variation() <= least_variation * signal ? signal : variation(), noise);
}

std::optional<double> Similarity::mean_cosine() const {
  return count > 0 ? std::optional(cosines / static_cast<double>(count)) : std::nullopt;
}

Predictions& Predictions::operator+=(const Predictions& other) {
  count += other.count;
  agreed += other.agreed;
  labelled += other.labelled;
  right_in_float += other.right_in_float;
  lost += other.lost;
  gained += other.gained;
  return *this;
}

ClassAnswers& ClassAnswers::operator+=(const ClassAnswers& other) {
  count += other.count;
  kept += other.kept;
  samples += other.samples;
  for (const auto& [number, gained] : other.gained_from) {
    gained_from[number] += gained;
  }
  return *this;
}

}  // namespace tqlint
