#include "rules/data/scale_signs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "dataset/conventions.h"
#include "dataset/spread.h"
#include "lint/context.h"
#include "rules/data/first_layer.h"
#include "rules/data/medium.h"
#include "rules/data/saturation.h"
#include "rules/data/trial.h"
#include "rules/support/evidence.h"
#include "simd/statistics.h"

namespace tqlint {
namespace {

constexpr size_t typical_count = 8;
constexpr double outlier_width = 8;  // Times the median sample's.

constexpr double least_declared_share = 0.55;  // 0..1 is half of -1..1.

// The factors of 1/255, 1/127.5 and 1/58, and the width of any encoding that they give.
constexpr double least_pixel_factor = 1.0 / 260;
constexpr double most_pixel_factor = 1.0 / 50;
constexpr double widest_normalized = 6;

// The first layer's spread over its bias: what is suspect, and what fits.
constexpr double too_low = 0.06;
constexpr double too_high = 20;
constexpr double lowest_fitting = 0.15;
constexpr double highest_fitting = 12;

/// A bias that started at zero and was barely trained is no yardstick, so this stands in for it.
constexpr double least_bias = 0.1;

/// A model that was trained on the data as it is stops responding under a smaller scale. One that the data
/// overdrives varies wildly, and so is no yardstick.
constexpr double least_variation_kept = 0.55;

// Of a classifier's scores from sample to sample, relative to their size.
constexpr double most_constant_variation = 0.1;
constexpr double least_responsive_variation = 0.5;

/// Caffe's convention is rare, and the first layer hardly tells it from plain pixels.
constexpr double handicap_of_bgr = 3;

// When biases tell the mean of the training data. Learned offsets alone have given a correlation of 0.77.
constexpr size_t fewest_channels = 8;
constexpr double least_correlation = 0.9;
constexpr double mean_tolerance = 0.35;  // Relative.

std::vector<std::vector<Value>> ordinary_samples(const Dataset& data, size_t input) {
  std::vector<std::vector<Value>> samples;
  std::vector<double> widths;
  const size_t count = std::min(typical_count, data.size());
  for (size_t i = 0; i < count; ++i) {
    std::vector<Value> inputs = data.sample(spread_index(i, count, data.size()));
    if (inputs[input].type != TensorType::FLOAT32) {
      return {};
    }
    const std::span<const float> values = inputs[input].as<const float>();
    if (const simd::Extent extent = simd::extent_of(values.data(), values.size()); extent.all_finite) {
      widths.push_back(width_of({extent.low, extent.high}));
      samples.push_back(std::move(inputs));
    }
  }
  std::ranges::sort(widths);
  std::erase_if(samples, [&](const std::vector<Value>& inputs) {
    return width_of(range_of(inputs[input].as<const float>())) > outlier_width * widths[widths.size() / 2];
  });
  return samples;
}

std::vector<std::vector<Value>> prepared_as(const TypicalSamples& typical,
                                            const Normalization& normalization) {
  std::vector<std::vector<Value>> samples = typical.inputs;
  for (std::vector<Value>& inputs : samples) {
    Value& value = inputs[typical.input];
    value = clone(value);
    denormalize(value.as<float>(), value.shape, typical.feed().normalization);
    normalize(value.as<float>(), value.shape, normalization);
  }
  return samples;
}

/// Nothing if the model is getting that already.
std::optional<Preparation> alternative_for(const TypicalSamples& typical, const DataEncoding& wanted) {
  Normalization normalization = conversion(typical.feed(), typical.stored, wanted);
  if (are_alike(normalization, typical.feed().normalization, typical.stored)) {
    return std::nullopt;
  }
  return Preparation{wanted.name, std::move(normalization)};
}

std::optional<Mismatch> against_metadata(const TypicalSamples& typical, const Normalization& declared) {
  DataEncoding wanted = pixel_encoding("", declared);
  wanted.name = "pixels of " + range_text(wanted.range);
  const std::optional<Preparation> fit = alternative_for(typical, wanted);
  if (!fit || share_of(wanted, typical.fed) >= least_declared_share) {
    return std::nullopt;
  }
  return Mismatch{.reason = "the model's metadata asks for " + range_text(wanted.range),
                  .fits = {*fit},
                  .is_proven = true};
}

std::optional<Mismatch> against_rescale(const Model& model, const TypicalSamples& typical,
                                        const InputPath& path) {
  const DataEncoding raw = encodings_for(typical.feed()).front();
  const std::optional<Preparation> fit = alternative_for(typical, raw);
  const bool takes_pixels =
      raw.range.low == 0 && path.factor >= least_pixel_factor && path.factor <= most_pixel_factor;
  if (!takes_pixels || !fit || width_of(typical.fed) > widest_normalized) {
    return std::nullopt;
  }
  return Mismatch{fmt::format("the model scales its input itself: {} divides it by {:.4g}",
                              quoted_layer(model, path.rescale), 1 / path.factor),
                  {*fit},
                  model.op(path.rescale).origin};
}

double ratio_of(const LayerResponse& response) {
  return response.spread / std::max(response.bias, least_bias);
}

/// Training leaves a layer's channels near zero on average, and about as spread as their biases are.
double misfit_of(const LayerResponse& response) {
  const double ratio = std::max(ratio_of(response), 1 / ratio_of(response));
  return response.offset * ratio * ratio;
}

/// The alternatives under which the first layer responds as a trained one does, the best first.
std::vector<Preparation> fitting_alternatives(const TypicalSamples& typical, const FirstLayer& layer) {
  std::vector<std::pair<double, Preparation>> ranked;
  for (Preparation& alternative : alternatives_to(typical)) {
    const std::optional<LayerResponse> response =
        layer.response_to(prepared_as(typical, alternative.normalization));
    if (response && ratio_of(*response) >= lowest_fitting && ratio_of(*response) <= highest_fitting) {
      const bool swaps = alternative.normalization.to_bgr != typical.feed().normalization.to_bgr;
      ranked.emplace_back(misfit_of(*response) * (swaps ? handicap_of_bgr : 1), std::move(alternative));
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::vector<Preparation> fits;
  for (auto& [misfit, alternative] : ranked) {
    fits.push_back(std::move(alternative));
  }
  return fits;
}

/// Of the output that varies most.
double largest_variation(const EntryObservation& observed) {
  return observed.outputs.empty()
             ? 0
             : std::ranges::max(observed.outputs, {}, &OutputObservation::variation).variation;
}

/// How many different ones the first output chose. 0 unless it is one row of scores.
size_t chosen_classes(const EntryObservation& observed) {
  return observed.outputs.empty() ? 0
                                  : std::set(observed.outputs.front().predictions.begin(),
                                             observed.outputs.front().predictions.end())
                                        .size();
}

bool stops_responding(const Calibrated& stage, const TypicalSamples& typical,
                      const Preparation& alternative) {
  const auto variation = [&](const Normalization& normalization) {
    return largest_variation(
        recalibrate(stage, typical.samples, typical.input, normalization, typical_count).observed());
  };
  return variation(alternative.normalization) <
         least_variation_kept * variation(typical.feed().normalization);
}

double mean_of(std::span<const std::vector<Value>> samples, size_t input) {
  double mean = 0;
  for (const std::vector<Value>& inputs : samples) {
    const std::span<const float> values = inputs[input].as<const float>();
    mean +=
        std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(values.size() * samples.size());
  }
  return mean;
}

/// The layer's channels when every value of the input is `level`.
std::vector<double> channels_at(const TypicalSamples& typical, const FirstLayer& layer, float level) {
  std::vector<Value> inputs = typical.inputs.front();
  inputs[typical.input] = clone(inputs[typical.input]);
  std::ranges::fill(inputs[typical.input].as<float>(), level);
  return layer.channel_means_for(inputs);
}

/// A batch normalization that was folded into the layer leaves each bias at minus the training data's mean
/// times the sum of the channel's weights. This is that mean, if the biases lie on such a line.
std::optional<double> trained_mean(const TypicalSamples& typical, const FirstLayer& layer) {
  std::vector<double> biases = channels_at(typical, layer, 0);
  std::vector<double> gains = channels_at(typical, layer, 1);
  if (biases.size() < fewest_channels) {
    return std::nullopt;
  }
  std::ranges::transform(gains, biases, gains.begin(), std::minus());
  for (std::vector<double>* values : {&biases, &gains}) {
    const double mean = std::reduce(values->begin(), values->end()) / static_cast<double>(values->size());
    std::ranges::for_each(*values, [&](double& value) { value -= mean; });
  }
  const auto dot = [](const std::vector<double>& left, const std::vector<double>& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
  };
  const double shared = -dot(biases, gains);
  const bool lie_on_line = shared > least_correlation * std::sqrt(dot(biases, biases) * dot(gains, gains));
  return lie_on_line ? std::optional(shared / dot(gains, gains)) : std::nullopt;
}

/// Pixels that were centred on zero, for a model that was trained on ones that were not.
std::optional<Mismatch> against_centring(const TypicalSamples& typical, const FirstLayer& layer,
                                         Place origin) {
  const std::optional<double> trained = typical.fed.low < 0 ? trained_mean(typical, layer) : std::nullopt;
  const double fed = mean_of(typical.inputs, typical.input);
  if (!trained || fed > mean_tolerance * *trained) {
    return std::nullopt;
  }
  for (const DataEncoding& encoding : encodings_for(typical.feed())) {
    const std::optional<Preparation> fit = alternative_for(typical, encoding);
    if (!fit || encoding.is_mistake || encoding.range.low != 0) {
      continue;
    }
    const double mean = mean_of(prepared_as(typical, fit->normalization), typical.input);
    if (std::abs(mean - *trained) <= mean_tolerance * mean) {
      return Mismatch{
          .reason = "the model seems to expect no negative values",
          .fits = {*fit},
          .op = origin,
          .detail = fmt::format(
              ". Its first layer's biases subtract a mean of {:.2g}, and this data's mean is {:.2g}",
              *trained, fed)};
    }
  }
  return std::nullopt;
}

/// Where training took raw pixels as they are, the first layer tells nothing. But normalized ones then leave
/// only the biases to choose the class, while raw ones would saturate a model that was trained on the
/// others.
std::optional<Mismatch> against_constant_scores(const Calibrated& stage, const EntryObservation& observed,
                                                const TypicalSamples& typical) {
  const std::optional<Preparation> fit = alternative_for(typical, encodings_for(typical.feed()).front());
  if (!fit || width_of(typical.fed) > widest_normalized || typical.inputs.size() < typical_count) {
    return std::nullopt;
  }
  if (chosen_classes(observed) != 1 || observed.outputs.front().variation > most_constant_variation) {
    return std::nullopt;
  }
  const Recalibrated raw =
      recalibrate(stage, typical.samples, typical.input, fit->normalization, typical_count);
  if (chosen_classes(raw.observed()) < 2 || largest_variation(raw.observed()) < least_responsive_variation ||
      saturation_at_outputs(stage.prepared, raw.ranges, raw.samples)) {
    return std::nullopt;
  }
  return Mismatch{
      fmt::format("the model seems to expect far larger values: it gives every sample nearly the same "
                  "scores, and tells them apart as {}",
                  fit->name),
      {*fit}};
}

std::optional<Mismatch> against_first_layer(const Calibrated& stage, const TypicalSamples& typical,
                                            Place op) {
  const FirstLayer layer(stage.prepared, op, input_shapes(*typical.samples.data));
  const std::optional<LayerResponse> response = layer.response_to(typical.inputs);
  if (!response || response->spread == 0) {
    return std::nullopt;
  }
  std::optional<std::string> saturation =
      saturation_at_outputs(stage.prepared, stage.ranges, typical.samples);
  if (!saturation && response->spread > too_high && has_bounded_activation(stage.prepared, op)) {
    saturation = "they saturate its activation";
  }
  const bool is_saturated = saturation.has_value();
  const bool has_gates = stage.prepared.op(op).code == OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM;
  const bool is_too_high =
      ratio_of(*response) > too_high && (response->bias >= least_bias || is_saturated || has_gates);
  if (!is_too_high && ratio_of(*response) >= too_low) {
    return against_centring(typical, layer, stage.prepared.op(op).origin);
  }
  std::vector<Preparation> fits = fitting_alternatives(typical, layer);
  if (fits.empty() || (!is_saturated && stops_responding(stage, typical, fits.front()))) {
    return std::nullopt;
  }
  return Mismatch{
      .reason = fmt::format("the model seems to expect far {} values", is_too_high ? "smaller" : "larger"),
      .fits = std::move(fits),
      .op = stage.prepared.op(op).origin,
      .detail = fmt::format(". Its first layer's outputs vary by {:.3g} and its biases are about {:.2g}, "
                            "though training usually makes the two similar{}",
                            response->spread, response->bias, saturation ? ", and " + *saturation : "")};
}

}  // namespace

std::optional<TypicalSamples> typical_samples_of(const Samples& samples, size_t input) {
  const Feed& feed = samples.data->feeds()[input];
  if (feed.carried || feed.computed || encodings_for(feed).empty()) {
    return std::nullopt;
  }
  TypicalSamples typical{samples, input, ordinary_samples(*samples.data, input)};
  Range stored;
  for (const std::vector<Value>& inputs : typical.inputs) {
    typical.fed.include(range_of(inputs[input].as<const float>()));
    stored.include(stored_range(feed, inputs[input]));
  }
  const std::optional<DataEncoding> encoding = stored.empty() ? std::nullopt : encoding_of(feed, stored);
  if (!encoding) {
    return std::nullopt;
  }
  typical.stored = *encoding;
  return typical;
}

std::vector<Preparation> alternatives_to(const TypicalSamples& typical) {
  std::vector<Preparation> alternatives;
  for (const DataEncoding& encoding : encodings_for(typical.feed())) {
    if (std::optional<Preparation> alternative = alternative_for(typical, encoding);
        alternative && !encoding.is_mistake) {
      alternatives.push_back(std::move(*alternative));
    }
  }
  return alternatives;
}

std::optional<Mismatch> mismatch_of(const Calibrated& stage, const EntryObservation& observed,
                                    const TypicalSamples& typical) {
  if (const std::optional<Normalization> declared =
          declared_normalization(stage.model, typical.feed().port.tensor)) {
    return against_metadata(typical, *declared);
  }
  const InputPath path = input_path_of(stage.prepared, prepared_input(stage, typical.samples, typical.input));
  if (std::optional<Mismatch> mismatch = against_rescale(stage.prepared, typical, path)) {
    return mismatch;
  }
  std::optional<Mismatch> mismatch =
      path.layer.exists() ? against_first_layer(stage, typical, path.layer) : std::nullopt;
  return mismatch ? mismatch : against_constant_scores(stage, observed, typical);
}

}  // namespace tqlint
