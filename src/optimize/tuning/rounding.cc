#include "optimize/tuning/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/traits.h"
#include "optimize/tuning/factors.h"
#include "quantize/weight_scales.h"
#include "simd/columns.h"
#include "simd/dense.h"

namespace tqlint {
namespace {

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

/// The scales of a matrix. Taken row by row, each so many weights share one.
struct Grid {
  std::vector<float> scales;
  size_t run = 1;
  float highest = 0;
};

/// The layers that read one tensor of weights, and how the layout stores it.
struct Readers {
  const IntegerWeights* stored = nullptr;
  std::vector<const Moments*> layers;
  bool all_have_biases = true;
};

/// The covariance of one block's columns over all readers, as sums. With biases, which take up the mean, it
/// is centred.
std::vector<double> covariance_of(const Readers& readers, size_t block, size_t width) {
  std::vector<double> covariance(width * width);
  for (const Moments* layer : readers.layers) {
    const std::span<const double> sums = std::span(layer->sums).subspan(block * layer->block, width);
    const double weight = readers.all_have_biases ? 1 / static_cast<double>(layer->rows) : 0;
    for (size_t i = 0; i < width; ++i) {
      for (size_t j = 0; j < width; ++j) {
        covariance[(i * width) + j] += layer->products[block][(i * width) + j] - (weight * sums[i] * sums[j]);
      }
    }
  }
  return covariance;
}

/// A block's columns, and how the error of each is passed on to those that are rounded after it.
struct Feedback {
  /// By rising variance. The last is rounded first, while most can make up for it.
  std::vector<size_t> order;
  std::vector<float> lower;  ///< In that order. Empty if the covariance is spoiled.
};

/// With the covariance as L * D * L^T, finds L. The squared error of a layer is then the sum over columns j
/// of D[j] * (sum over i >= j of L[i][j] * error[i])^2, and rounding from the last column to the first lets
/// each cancel what it can of its own term.
Feedback feedback_of(const Readers& readers, size_t block, size_t width) {
  std::vector<double> covariance = covariance_of(readers, block, width);
  size_t rows = 0;
  for (const Moments* layer : readers.layers) {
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
  std::vector<size_t> order(width);
  std::iota(order.begin(), order.end(), 0);
  if (!std::isfinite(mean)) {
    return {std::move(order)};
  }
  std::ranges::stable_sort(order, {}, [&](size_t column) { return covariance[column * (width + 1)]; });
  std::vector<double> ordered(covariance.size());
  for (size_t i = 0; i < width; ++i) {
    for (size_t j = 0; j < width; ++j) {
      ordered[(i * width) + j] = covariance[(order[i] * width) + order[j]];
    }
  }
  return {std::move(order), factorize(std::move(ordered), width).value_or(Factors{}).lower};
}

/// Predicts the error in each column of a block from the columns as the quantized model has them. Returns the
/// coefficients, with a row for each predictor and a column for each error; none if the rows are too few, or
/// no bias takes up the means.
std::vector<float> error_regression(const Readers& readers, size_t block, size_t width) {
  const Moments& layer = *readers.layers.front();
  if (layer.errors.empty() || !readers.all_have_biases || layer.rows < width) {
    return {};
  }
  const Moments::Errors& errors = layer.errors[block];

  // The ridge keeps a column that the samples hardly moved from getting a large coefficient.
  std::vector<double> covariance = covariance_of(readers, block, width);
  const double ridge = 0.5 * errors.variance;
  for (size_t i = 0; i < width; ++i) {
    covariance[i * (width + 1)] += ridge + (1e-5 * layer.products[block][i * (width + 1)]);
  }
  const std::optional<Factors> factors = factorize(std::move(covariance), width);
  if (!factors) {
    return {};
  }
  std::vector<float> coefficients = errors.products;
  const std::vector<float> explained = factors->solve(coefficients);

  // So many predictors explain some of anything by chance, the more as one sample's rows are alike. Only the
  // share beyond that is believed.
  std::vector<float> differences = errors.differences;
  const std::vector<float> by_chance = factors->substitute_forward(differences);
  for (size_t error = 0; error < width; ++error) {
    const float belief = explained[error] > by_chance[error] ? 1 - (by_chance[error] / explained[error]) : 0;
    for (size_t column = 0; column < width; ++column) {
      coefficients[(column * width) + error] *= belief;
    }
  }
  return coefficients;
}

/// For rows of `width` weights, what to add so that they make up for the errors that a regression predicts.
std::vector<float> amends_for(std::span<const float> weights, std::span<const float> regression,
                              size_t width) {
  std::vector<float> amends(weights.size());
  if (!regression.empty()) {
    const simd::DenseWeights packed({}, {}, regression.data(), width, width);
    const simd::AlignedBytes scratch(packed.scratch_bytes(weights.size() / width));
    packed.multiply(weights.data(), weights.size() / width, scratch.data(), amends.data());
  }
  return amends;
}

/// Rounds some rows of a block, aiming at the weights plus `amends`. The first starts at weight `first` of
/// the grid, and the others `stride` apart. Each weight waits for the one before it, so the rows take turns.
void round_rows(std::span<float> weights, std::span<const float> amends, size_t first, size_t stride,
                const Grid& grid, const Feedback& feedback) {
  const size_t width = feedback.order.size();
  const size_t rows = weights.size() / width;
  std::vector<float> owed(weights.size());
  std::vector<float> errors(rows);
  for (size_t turn = width; turn-- > 0;) {
    const size_t column = feedback.order[turn];
    for (size_t row = 0; row < rows; ++row) {
      float& weight = weights[(row * width) + column];
      const float step = grid.scales[(first + (row * stride) + column) / grid.run];
      const float wanted = weight + amends[(row * width) + column];
      const float steps = std::round((wanted + owed[(row * width) + turn]) / step);
      if (std::isfinite(steps)) {
        weight = std::clamp(steps, -grid.highest, grid.highest) * step;
      }
      errors[row] = wanted - weight;
    }
    // Whole vectors are quicker, and what is owed to a column that has had its turn is never read.
    const size_t count = std::min(simd::round_up(turn, simd::Panels::width), width);
    for (size_t row = 0; row < rows && !feedback.lower.empty(); ++row) {
      simd::add_multiple(&feedback.lower[turn * width], errors[row], count, &owed[row * width]);
    }
  }
}

/// How much an error in each column's weights counts: its variance, evened out as rounding will do.
std::vector<float> importance_of(const Readers& readers) {
  const Moments& layer = *readers.layers.front();
  std::vector<float> importance;
  for (size_t block = 0; block < layer.products.size(); ++block) {
    const size_t width = layer.width_of(block);
    const std::vector<double> covariance = covariance_of(readers, block, width);
    for (size_t i = 0; i < width; ++i) {
      importance.push_back(static_cast<float>(std::max(covariance[i * (width + 1)], 0.0)));
    }
  }
  const float mean =
      std::accumulate(importance.begin(), importance.end(), 0.0F) / static_cast<float>(importance.size());
  for (float& share : importance) {
    share = std::isnormal(mean) ? 0.5F + (share / mean) : 1;
  }
  return importance;
}

Grid grid_for(const Matrix& matrix, const Readers& readers) {
  const WeightFormat format = readers.stored->format;
  const bool has_blocks = format.granularity == Granularity::per_block;
  Grid grid{.run = has_blocks ? weights_block : matrix.columns,
            .highest = static_cast<float>(highest_weight(format.bits))};
  if (format.granularity == Granularity::per_tensor) {
    return {{scale_for(matrix.stored, {}, format.bits, false)}, matrix.stored.size(), grid.highest};
  }
  const std::vector<float> importance = importance_of(readers);
  std::vector<float> weights(grid.run);
  for (size_t row = 0; row < matrix.rows; ++row) {
    for (size_t start = 0; start < matrix.columns; start += grid.run) {
      for (size_t i = 0; i < grid.run; ++i) {
        weights[i] = matrix.at(row, start + i);
      }
      const size_t first = matrix.is_depthwise ? row * matrix.columns : start;
      grid.scales.push_back(
          scale_for(weights, std::span(importance).subspan(first, grid.run), format.bits, has_blocks));
    }
  }
  return grid;
}

/// Reads and writes only the weights that meet the block's columns.
void round_block(const Readers& readers, size_t block, const Grid& grid, Matrix& matrix) {
  const Moments& layer = *readers.layers.front();
  const size_t width = layer.width_of(block);
  const size_t first_row = matrix.is_depthwise ? block : 0;
  const size_t first_column = matrix.is_depthwise ? 0 : block * layer.block;
  const size_t rows = matrix.is_depthwise ? 1 : matrix.rows;
  std::vector<float> weights(rows * width);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < width; ++column) {
      weights[(row * width) + column] = matrix.at(first_row + row, first_column + column);
    }
  }
  const std::vector<float> amends = amends_for(weights, error_regression(readers, block, width), width);
  const Feedback feedback = feedback_of(readers, block, width);
  constexpr size_t together = 8;
  for (size_t row = 0; row < rows; row += together) {
    const size_t count = std::min(together, rows - row) * width;
    round_rows(std::span(weights).subspan(row * width, count), std::span(amends).subspan(row * width, count),
               ((first_row + row) * matrix.columns) + first_column, matrix.columns, grid, feedback);
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < width; ++column) {
      matrix.at(first_row + row, first_column + column) = weights[(row * width) + column];
    }
  }
}

/// The mean of what each channel lacks through the change to its weights.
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

std::map<Place, Readers> readers_of(const std::map<Place, IntegerWeights>& stored,
                                    std::span<const Moments> layers) {
  std::map<Place, Readers> by_source;
  for (const Moments& layer : layers) {
    const auto found = stored.find(layer.weights);
    if (found == stored.end()) {
      continue;
    }
    Readers& readers = by_source[layer.weights];
    readers.stored = &found->second;
    if (readers.layers.empty() || readers.layers.front()->is_depthwise == layer.is_depthwise) {
      readers.layers.push_back(&layer);
      readers.all_have_biases = readers.all_have_biases && found->second.biased_inputs.contains(layer.data);
    }
  }
  return by_source;
}

}  // namespace

std::map<Place, IntegerWeights> integer_weights_of(const Layout& layout) {
  std::map<Place, IntegerWeights> stored;
  const std::vector<Place> places = tensor_places(layout.draft);
  for (const Place place : places) {
    if (const Slot& slot = layout.slots[place]; slot.role == Slot::Role::weights && slot.bits <= 8) {
      stored[{place.subgraph, slot.source}] = {layout.draft.tensor(place), slot.format()};
    }
  }
  for (const Place place : places) {
    const Slot& slot = layout.slots[place];
    const auto source_of = [&](int index) { return layout.slots[{place.subgraph, index}].source; };
    if (slot.role == Slot::Role::bias && slot.data != absent) {
      if (const auto found = stored.find({place.subgraph, source_of(slot.weights)}); found != stored.end()) {
        found->second.biased_inputs.insert(source_of(slot.data));
      }
    }
  }
  return stored;
}

void round_weights(const std::map<Place, IntegerWeights>& stored, std::span<const Moments> layers,
                   const Workers& workers, Tuning& tuning) {
  for (const auto& entry : readers_of(stored, layers)) {
    const Readers& readers = entry.second;
    const Tensor& drafted = readers.stored->drafted;
    const std::span<const float> weights = drafted.data.as<float>();
    const Moments& first = *readers.layers.front();
    const size_t rows = first.is_depthwise ? drafted.shape.back() : drafted.shape.front();
    const Matrix before{{weights.begin(), weights.end()}, rows, weights.size() / rows, first.is_depthwise};
    Grid grid = grid_for(before, readers);
    Matrix after = before;
    for_each_item(workers, "rounding weights", first.products.size(),
                  [&](int /*thread*/, size_t block) { round_block(readers, block, grid, after); });
    for (const Moments* layer : readers.layers) {
      tuning.corrections[{first.weights, layer->data}] = correction_for(*layer, before, after);
    }
    tuning.weights[first.weights] = {Bytes::of(std::move(after.stored)), std::move(grid.scales),
                                     readers.stored->format};
  }
}

}  // namespace tqlint
