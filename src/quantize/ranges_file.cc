#include "quantize/ranges_file.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "model/foreign.h"
#include "quantize/weight_formats.h"
#include "quantize/weights_digest.h"

namespace tqlint {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr std::string_view format_name = "tqlint-ranges";
constexpr int format_version = 2;

/// What a tensor counts as measured with if the file does not say, as in version 1.
constexpr Scheme plainest_scheme{.weights = {.granularity = Granularity::per_tensor}};

OrderedJson scheme_to_json(Scheme scheme) {
  const Granularity granularity = scheme.weights.granularity;
  const char* const finer = granularity == Granularity::per_block ? "block" : "channel";
  return {{"activations", name_of(scheme.activations)},
          {"weight_bits", scheme.weights.bits},
          {"scale_per", granularity == Granularity::per_tensor ? "tensor" : finer}};
}

/// Any other word counts as the finest, which vouches for least.
Scheme scheme_from_json(const OrderedJson& saved) {
  const std::string type = saved.at("activations");
  const std::string scales = saved.at("scale_per");
  const TensorType wider = type == "int16" ? TensorType::INT16 : TensorType::FLOAT32;
  const Granularity finer = scales == "channel" ? Granularity::per_channel : Granularity::per_block;
  return {type == "int8" ? TensorType::INT8 : wider,
          {saved.at("weight_bits"), scales == "tensor" ? Granularity::per_tensor : finer}};
}

/// Each tensor has its operator's, but a port has the type of the interface where that is narrower.
std::map<Place, Scheme> schemes_by_tensor(const Model& model, const Layout& layout) {
  std::map<Place, Scheme> schemes;
  for (const Port& input : ports_of(model, Side::inputs)) {
    if (model.tensor(input.tensor).type == TensorType::FLOAT32) {
      schemes[input.tensor] = {TensorType::FLOAT32, plainest_scheme.weights};
    }
  }
  for (const Place op : operator_places(model)) {
    const Scheme scheme = layout.precisions[op.subgraph][op.index].scheme;
    const WeightFormat weights = stored_format(model.subgraphs[op.subgraph], model.op(op), scheme.weights);
    for (const int output : model.op(op).outputs) {
      schemes[{op.subgraph, output}] = {scheme.activations, weights};
    }
  }
  for (const Side side : {Side::inputs, Side::outputs}) {
    for (const Port& port : ports_of(layout.draft, side)) {
      const auto found = schemes.find({port.tensor.subgraph, layout.slots[port.tensor].source});
      if (found != schemes.end() && layout.slots[port.tensor].role == Slot::Role::grouped) {
        TensorType& type = found->second.activations;
        type = std::ranges::min(type, layout.groups[layout.slots[port.tensor].group].type, {}, element_size);
      }
    }
  }
  return schemes;
}

/// A tensor by what survives a new export: its subgraph, its name, and which of that name it is.
struct Key {
  int subgraph = 0;
  std::string name;
  int repeat = 0;

  auto operator<=>(const Key&) const = default;
};

std::vector<std::pair<Key, Place>> keyed_activations(const Model& model) {
  std::vector<std::pair<Key, Place>> keyed;
  std::map<Key, int> repeats;
  for (const Place place : tensor_places(model)) {
    const Tensor& tensor = model.tensor(place);
    if (tensor.type == TensorType::FLOAT32 && !tensor.is_constant()) {
      Key key{place.subgraph, valid_utf8(tensor.name)};
      key.repeat = repeats[key]++;
      keyed.emplace_back(std::move(key), place);
    }
  }
  return keyed;
}

void check_format(const OrderedJson& document) {
  if (!document.is_object() || document.value("format", "") != format_name) {
    fail("this is not a file that --save-ranges wrote");
  }
  if (const int version = document.at("version"); version > format_version) {
    fail("its format is version {}, and this tqlint reads up to version {}", version, format_version);
  }
}

std::map<Place, Scheme> merge_document(const OrderedJson& document, const Model& model, Ranges& ranges) {
  std::map<Place, Scheme> measured_as;
  const std::vector<std::pair<Key, Place>> keyed = keyed_activations(model);
  const std::map<Key, Place> places(keyed.begin(), keyed.end());
  for (const OrderedJson& entry : document.at("tensors")) {
    const Key key{entry.value("subgraph", 0), entry.at("name"), entry.value("repeat", 0)};
    const Range range{entry.at("min"), entry.at("max")};
    const auto place = places.find(key);
    if (place == places.end()) {
      fail("it was saved for another model: this one has no tensor '{}'", key.name);
    }
    if (range.empty() || !std::isfinite(range.low) || !std::isfinite(range.high)) {
      fail("tensor '{}' has the range {} to {}", key.name, range.low, range.high);
    }
    if (entry.contains("intermediate")) {
      ranges.intermediates[{place->second, entry.at("intermediate")}].include(range);
    } else {
      ranges.tensors[place->second].include(range);
    }
    if (entry.contains("measured_as")) {
      measured_as[place->second] = scheme_from_json(entry.at("measured_as"));
    }
  }
  return measured_as;
}

OrderedJson entry_of(const Key& key, Range range) {
  OrderedJson entry{{"subgraph", key.subgraph}, {"name", key.name}, {"min", range.low}, {"max", range.high}};
  if (key.repeat > 0) {
    entry["repeat"] = key.repeat;
  }
  return entry;
}

}  // namespace

bool SavedRanges::vouches_for(const Model& model, const Layout& layout) const {
  const auto is_as_fine = [&](const auto& output) {
    const auto& [tensor, now] = output;
    const Scheme then = measured_as.contains(tensor) ? measured_as.at(tensor) : plainest_scheme;
    return element_size(now.activations) >= element_size(then.activations) &&
           now.weights.bits >= then.weights.bits && now.weights.granularity <= then.weights.granularity;
  };
  return !needs_measuring && std::ranges::all_of(schemes_by_tensor(model, layout), is_as_fine);
}

std::string ranges_to_json(const Model& model, const Ranges& ranges, bool needs_measuring,
                           const Layout& layout) {
  const std::map<Place, Scheme> schemes = schemes_by_tensor(model, layout);
  OrderedJson document{{"format", format_name},
                       {"version", format_version},
                       {"weights", weights_digest(model)},
                       {"needs_measuring", needs_measuring},
                       {"tensors", OrderedJson::array()}};
  OrderedJson& entries = document["tensors"];
  for (const auto& [key, place] : keyed_activations(model)) {
    if (!ranges.tensors[place].empty()) {
      entries.push_back(entry_of(key, ranges.tensors[place]));
      if (schemes.contains(place) && schemes.at(place) != plainest_scheme) {
        entries.back()["measured_as"] = scheme_to_json(schemes.at(place));
      }
    }
    // An operator's intermediates go by the name of its output.
    for (auto inner = ranges.intermediates.lower_bound({place});
         inner != ranges.intermediates.end() && inner->first.output == place; ++inner) {
      entries.emplace_back(entry_of(key, inner->second))["intermediate"] = inner->first.position;
    }
  }
  return document.dump(2) + "\n";
}

SavedRanges merge_saved_ranges(const std::string& path, const Model& model, Ranges& ranges) {
  const Bytes file = map_json_file(path);
  try {
    const OrderedJson document = OrderedJson::parse(file.text());
    check_format(document);
    std::map<Place, Scheme> measured_as = merge_document(document, model, ranges);
    if (document.at("version") < 2) {
      return {path};
    }
    if (document.at("weights") != weights_digest(model)) {
      fail(
          "it was saved for a model with other weights, or with other repairs by --fix, whose ranges do not "
          "hold for this one; "
          "calibrate this model with --data PATH, and keep its ranges with --save-ranges");
    }
    return {.path = path,
            .names_its_weights = true,
            .needs_measuring = document.value("needs_measuring", false),
            .measured_as = std::move(measured_as)};
  } catch (const OrderedJson::exception& error) {
    const std::string_view message = error.what();
    fail("{}: these are not saved ranges: {}", path, message.substr(message.find(' ') + 1));
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

}  // namespace tqlint
