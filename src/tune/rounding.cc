#include "tune/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace tqlint {
namespace {

constexpr float highest_weight = 127;

/// A layer's weights as a row for each output channel, whichever way they are stored.
struct Matrix {
  std::vector<float> stored;
  size_t rows = 0;
  size_t columns = 0;
  bool is_depthwise = false;

  size_t index(size_t row, size_t column) const {
    return is_depthwise ? (column * rows) + row : (row * columns) + column;
  }
  float& at(size_t row, size_t column) { return stored[index(row, column)]; }
  float at(size_t row, size_t column) const { return stored[index(row, column)]; }
};

/// The layers that read one tensor of weights, and how the layout stores it.
struct Readers {
  Place source;
  const Tensor* drafted = nullptr;
  std::vector<const Moments*> layers;
  bool all_have_biases = true;
};

/// The covariance of one block's columns over all readers. With biases, which take up the mean, it is
/// centred.
std::vector<double> covariance_of(const Readers& readers, size_t block, size_t width) {
  std::vector<double> covariance(width * width);
  size_t rows = 0;
  for (const Moments* layer : readers.layers) {
    const std::span<const double> sums = std::span(layer->sums).subspan(block * layer->block, width);
    const double weight = readers.all_have_biases ? 1 / static_cast<double>(layer->rows) : 0;
    for (size_t i = 0; i < covariance.size(); ++i) {
      covariance[i] += layer->products[block][i] - (weight * sums[i / width] * sums[i % width]);
    }
    rows += layer->rows;
  }
  // Correlations that few rows show are partly chance, and are believed the less.
  const double doubt = 0.01 + std::min(1.0, 0.5 * static_cast<double>(width) / static_cast<double>(rows));
  double mean = 0;
  for (size_t i = 0; i < width; ++i) {
    mean += std::max(covariance[i * (width + 1)], 0.0) / static_cast<double>(width);
  }
  for (size_t i = 0; i < width; ++i) {
    double& variance = covariance[i * (width + 1)];
    variance = (std::max(variance, 0.0) * (1 + doubt)) + (0.1 * doubt * mean) + 1e-30;
  }
  return covariance;
}

/// With the covariance as L * D * L^T, L unit lower triangular, returns L. The squared error of a layer is
/// then the sum over columns j of D[j] * (sum over i >= j of L[i][j] * error[i])^2, and rounding from the
/// last column to the first lets each cancel what it can of its own term. Zeros if rounding has spoiled the
/// covariance.
std::vector<float> feedback_of(std::vector<double> matrix, size_t width) {
  std::vector<double> column(width);
  for (size_t j = 0; j < width; ++j) {
    const double pivot = matrix[j * (width + 1)];
    if (!(pivot > 0) || !std::isfinite(pivot)) {
      return std::vector<float>(matrix.size());
    }
    for (size_t i = j + 1; i < width; ++i) {
      column[i] = matrix[(i * width) + j];
      const double factor = matrix[(i * width) + j] /= pivot;
      for (size_t k = j + 1; k <= i; ++k) {
        matrix[(i * width) + k] -= factor * column[k];
      }
    }
  }
  return {matrix.begin(), matrix.end()};
}

/// Rounds `width` weights of one row from `first` on. `feedback` is empty for rounding to the nearest step.
void round_stretch(Matrix& matrix, size_t row, size_t first, size_t width, float largest,
                   std::span<const float> feedback) {
  const float step = largest / highest_weight;
  std::vector<float> owed(width);
  for (size_t column = width; step > 0 && column-- > 0;) {
    float& weight = matrix.at(row, first + column);
    // The largest weight stays, so that the quantizer finds the same step.
    if (std::abs(weight) == largest) {
      continue;
    }
    const float steps =
        std::clamp(std::round((weight + owed[column]) / step), -highest_weight, highest_weight);
    const float error = weight - (steps * step);
    weight = steps * step;
    for (size_t earlier = 0; !feedback.empty() && earlier < column; ++earlier) {
      owed[earlier] += feedback[(column * width) + earlier] * error;
    }
  }
}

/// The magnitude that sets each row's step.
std::vector<float> largest_by_row(const Matrix& matrix, bool shares_step) {
  std::vector<float> largest(matrix.rows);
  for (size_t row = 0; row < matrix.rows; ++row) {
    for (size_t column = 0; column < matrix.columns; ++column) {
      largest[row] = std::max(largest[row], std::abs(matrix.at(row, column)));
    }
  }
  if (shares_step) {
    std::ranges::fill(largest, std::ranges::max(largest));
  }
  return largest;
}

Matrix rounded(Matrix matrix, const Readers& readers, WeightRounding rounding) {
  const Moments& layer = *readers.layers.front();
  const std::vector<float> largest = largest_by_row(matrix, readers.drafted->quantization.scales.size() == 1);
  for (size_t block = 0; block * layer.block < layer.sums.size(); ++block) {
    const size_t width = std::min(layer.block, layer.sums.size() - (block * layer.block));
    const std::vector<float> feedback = rounding == WeightRounding::compensated
                                            ? feedback_of(covariance_of(readers, block, width), width)
                                            : std::vector<float>();
    if (matrix.is_depthwise) {
      round_stretch(matrix, block, 0, width, largest[block], feedback);
      continue;
    }
    for (size_t row = 0; row < matrix.rows; ++row) {
      round_stretch(matrix, row, block * layer.block, width, largest[row], feedback);
    }
  }
  return matrix;
}

std::vector<float> correction_for(const Moments& layer, const Matrix& before, const Matrix& after) {
  std::vector<float> correction(before.rows);
  for (size_t row = 0; row < before.rows; ++row) {
    const size_t first = before.is_depthwise ? row * before.columns : 0;
    double lost = 0;
    for (size_t column = 0; column < before.columns; ++column) {
      lost += (before.at(row, column) - after.at(row, column)) * layer.sums[first + column];
    }
    correction[row] = static_cast<float>(lost / static_cast<double>(layer.rows));
  }
  return correction;
}

std::vector<Readers> readers_of(const Layout& layout, std::span<const Moments> layers) {
  std::map<Place, Readers> by_source;
  std::set<std::pair<Place, int>> with_bias;
  for (const Place place : tensor_places(layout.draft)) {
    const Slot& slot = layout.slots[place];
    const auto source_of = [&](int index) { return layout.slots[{place.subgraph, index}].source; };
    if (slot.role == Slot::Role::weights && slot.bits == 8) {
      by_source[{place.subgraph, slot.source}] = {{place.subgraph, slot.source}, &layout.draft.tensor(place)};
    } else if (slot.role == Slot::Role::bias && slot.data != absent) {
      with_bias.insert({{place.subgraph, source_of(slot.weights)}, source_of(slot.data)});
    }
  }
  for (const Moments& layer : layers) {
    const auto found = by_source.find(layer.weights);
    if (found == by_source.end()) {
      continue;
    }
    Readers& readers = found->second;
    if (readers.layers.empty() || readers.layers.front()->is_depthwise == layer.is_depthwise) {
      readers.layers.push_back(&layer);
      readers.all_have_biases = readers.all_have_biases && with_bias.contains({layer.weights, layer.data});
    }
  }
  std::vector<Readers> result;
  for (auto& [source, readers] : by_source) {
    if (!readers.layers.empty()) {
      result.push_back(std::move(readers));
    }
  }
  return result;
}

}  // namespace

void round_weights(const Layout& layout, std::span<const Moments> layers, WeightRounding rounding,
                   const Workers& workers, Tuning& tuning) {
  const std::vector<Readers> all = readers_of(layout, layers);
  for_each_in_order(workers, "rounding weights", all.size(), [&](int /*thread*/, size_t item) -> Merge {
    const Readers& readers = all[item];
    const std::span<const float> weights = readers.drafted->data.as<float>();
    const bool is_depthwise = readers.layers.front()->is_depthwise;
    const size_t rows = is_depthwise ? readers.drafted->shape.back() : readers.drafted->shape.front();
    const Matrix before{{weights.begin(), weights.end()}, rows, weights.size() / rows, is_depthwise};
    Matrix after = rounded(before, readers, rounding);

    Tuning part;
    for (const Moments* layer : readers.layers) {
      part.corrections[{readers.source, layer->data}] = correction_for(*layer, before, after);
    }
    part.weights[readers.source] = Bytes::of(std::move(after.stored));
    return [&tuning, part = std::move(part)]() mutable {
      tuning.weights.merge(part.weights);
      tuning.corrections.merge(part.corrections);
    };
  });
}

}  // namespace tqlint
