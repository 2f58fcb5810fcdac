#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "dataset/normalization.h"
#include "model/model.h"

namespace tqlint {

/// A usual way to prepare RGB pixels of 0..255, which `--normalize` names.
struct Preset {
  std::string_view name;
  Normalization normalization;
};

std::span<const Preset> presets();

/// What the model's TFLITE_METADATA says to do to the pixels of an input. Nothing if it is silent or damaged.
std::optional<Normalization> declared_normalization(const Model& model, Place input);

/// Whether that metadata says that an input is an image.
bool is_declared_image(const Model& model, Place input);

/// Whether every channel has the same mean and the same deviation.
bool is_uniform(const Normalization& normalization);

}  // namespace tqlint
