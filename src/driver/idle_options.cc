#include "driver/idle_options.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "board/c_array.h"
#include "options/keep.h"
#include "options/option_values.h"
#include "quantize/weight_formats.h"
#include "rules/support/size_origin.h"
#include "target/targets.h"

namespace tqlint {
namespace {

// Each function gives the reason why a need is not met, or nothing. A job that stopped short of the point
// gives none, since its options would have counted had it gone on.

std::string_view unless_tflite(const Stages& stages) {
  return stages.as<SourceGraph>() ? "a source graph is only linted" : "";
}

std::string_view unless_assigned(const Job& job, const Stages& stages) {
  if (job.task == Task::compare) {
    return "compare takes the quantized model as it is";
  }
  return stages.as<Prepared>() ? "the model is already quantized" : unless_tflite(stages);
}

/// An integer port keeps its type.
bool sets_a_type(const Config& config, const Model& model, Side side) {
  for (const Entry& entry : entries_of(model)) {
    for (const Port& port : entry.ports(side)) {
      if (model.tensor(port.tensor).type == TensorType::FLOAT32 &&
          given_type(config, model, entry, side, port)) {
        return true;
      }
    }
  }
  return false;
}

/// Those that operators were given in place of the model's: as a fallback, by name or by the search. The
/// weight formats that tuning chooses are no option's doing.
std::vector<Scheme> other_schemes(const Job& job, const Stages& stages) {
  const Prepared& stage = *stages.as<Prepared>();
  std::vector<Scheme> schemes;
  for (const std::vector<Precision>& row : stage.deployed->layout->precisions) {
    for (const Precision& precision : row) {
      const bool is_named = precision.reason == Precision::Reason::kept && !job.settings.keep.empty();
      if ((is_named || precision.reason == Precision::Reason::fallback) &&
          precision.scheme != stage.config.scheme) {
        schemes.push_back(precision.scheme);
      }
    }
  }
  if (const auto optimized = stages.as<Optimized>()) {
    std::ranges::copy(std::views::values(optimized->widened), std::back_inserter(schemes));
  }
  return schemes;
}

bool is_named_by(Allowance allowance, Scheme scheme) {
  switch (allowance) {
    case Allowance::int16:
      return scheme.activations == TensorType::INT16;
    case Allowance::dynamic:
      return scheme.is_dynamic();
    case Allowance::int4:
      return scheme.weights.bits < 8;
    default:
      return scheme == float_scheme;
  }
}

/// "--allow int4", for each word that no operator needed. If none was, they still set the search going.
std::vector<std::string> idle_allowances(const Job& job, const Stages& stages) {
  const auto stage = stages.as<Prepared>();
  const std::vector<Scheme> schemes = other_schemes(job, stages);
  std::vector<std::string> flags;
  for (const auto& [word, allowance] : allowance_words) {
    if (stage->config.allows(allowance) &&
        std::ranges::none_of(schemes, std::bind_front(is_named_by, allowance))) {
      flags.push_back(fmt::format("--allow {}", word));
    }
  }
  const auto optimized = stages.as<Optimized>();
  const bool has_searched = optimized && !optimized->widened.empty();
  return has_searched && flags.size() == stage->config.allowed.size() ? std::vector<std::string>() : flags;
}

/// A flag, or one value of it, and why it changed nothing.
struct Idle {
  std::string flag;
  std::string_view why;
  std::string_view extent;  ///< Of what it did change. May be empty.
};

constexpr std::string_view overridden = "another value overrides it";

/// The flags for a scheme that no operator gets by them.
void add_idle_schemes(const Settings& settings, const Prepared& stage, std::vector<Idle>& idle) {
  constexpr std::string_view unreached = "it reaches no layer that it could change";
  const Model& model = stage.prepared;
  const Scheme usual = stage.config.scheme;
  const auto is_quantizable = [&](Place op) {
    return stage.deployed->layout->precisions[op.subgraph][op.index].reason != Precision::Reason::untouched;
  };
  const auto changes_weights = [&](WeightFormat format) {
    return [&model, format](Place op) {
      const Subgraph& graph = model.subgraphs[op.subgraph];
      return stored_format(graph, model.op(op), format) != stored_format(graph, model.op(op), {});
    };
  };
  const auto has_weights = changes_weights({.bits = 4});
  if (usual.weights.bits < 8 && std::ranges::none_of(operator_places(model), has_weights)) {
    idle.push_back({"--weights " + name_of(usual.weights), unreached});
  }
  if (settings.per_tensor > Granularity::per_channel &&
      std::ranges::none_of(operator_places(model), changes_weights({8, usual.weights.granularity}))) {
    idle.push_back({"--per-tensor", unreached});
  }
  const Overrides by_all = kept_operators(model, settings.keep, usual);
  for (const Keep& one : settings.keep) {
    const bool is_for_weights = one.option == "weights";
    Overrides by_one = kept_operators(model, std::span(&one, 1), usual);
    std::erase_if(by_one, [&](const auto& kept) {
      return !is_quantizable(kept.first) || (is_for_weights && !has_weights(kept.first));
    });
    const auto holds = [&](const auto& kept) {
      const Scheme last = by_all.at(kept.first);
      return is_for_weights ? last.weights == kept.second.weights
                            : activations_name(last) == activations_name(kept.second);
    };
    const auto differs = [&](const Keep& other) { return other.scheme != one.scheme; };
    if (!is_for_weights && activations_name(one.scheme) == activations_name(usual) &&
        std::ranges::none_of(settings.keep, differs)) {
      idle.push_back({fmt::format("--{} {}", one.option, value_of(one)), "the whole model has that type"});
    } else if (std::ranges::none_of(by_one, holds)) {
      idle.push_back(
          {fmt::format("--{} {}", one.option, value_of(one)), by_one.empty() ? unreached : overridden});
    }
  }
}

/// Flags of the form NAME=VALUE, of which the last for each name counts. A state may feed several inputs.
void add_repeated_flags(const GivenOptions& options, std::vector<Idle>& idle) {
  std::map<std::pair<std::string_view, std::string>, std::vector<std::string>> values;
  for (const auto& [option, text, file, line] : options) {
    if (text && file.empty() && option->value.find('=') != std::string_view::npos &&
        option->name != "state") {
      values[{option->name, parse_named(*text).name}].push_back(*text);
    }
  }
  for (const auto& [name, given] : values) {
    for (const std::string& value : given) {
      if (value != given.back()) {
        idle.push_back({fmt::format("--{} {}", name.first, value), overridden});
      }
    }
  }
}

/// What a head computed does not tell how its data was read, so any option may have counted.
bool has_feed(const Sampled& stage, const std::function<bool(const Feed&)>& test) {
  const auto may_pass = [&](const Feed& feed) { return feed.computed || test(feed); };
  const auto has_one = [&](const Samples& samples) {
    return !samples.data->usable() || std::ranges::any_of(samples.data->feeds(), may_pass);
  };
  return std::ranges::any_of(stage.calibration, has_one) || std::ranges::any_of(stage.evaluation, has_one);
}

bool has_labels(const Sampled& stage) {
  const auto has_some = [](const Samples& samples) {
    return !samples.data->usable() || samples.data->classes() != nullptr;
  };
  return std::ranges::any_of(stage.calibration, has_some) || std::ranges::any_of(stage.evaluation, has_some);
}

/// Why the types that such an option chooses go into no quantized model, if they do not. They still decide
/// the findings and the repairs.
std::string_view unless_quantized(Need need, const Job& job, const Prepared& stage) {
  const bool is_for_ports = need == Need::float_input || need == Need::float_output;
  if (job.task == Task::fix) {
    const bool is_for_types = need == Need::assigned_types || need == Need::allowed_scheme ||
                              (is_for_ports && !job.settings.move_normalization);
    return is_for_types ? "fix writes a float model" : "";
  }
  const bool is_for_types = need == Need::assigned_types || is_for_ports;
  return is_for_types && !stage.wants_quantizing ? "the model was only linted" : "";
}

/// For the needs of a job in which tqlint chose the types.
std::string_view unless_it_changes_model(Need need, const Job& job, const Stages& stages) {
  const Prepared& stage = *stages.as<Prepared>();
  const Config& config = stage.config;
  switch (need) {
    case Need::float_input:
      return sets_a_type(config, stage.prepared, Side::inputs) ? "" : "an integer input keeps its type";
    case Need::float_output:
      return sets_a_type(config, stage.prepared, Side::outputs) ? "" : "an integer output keeps its type";
    case Need::allowed_scheme:
      if (job.task == Task::fix || !other_schemes(job, stages).empty()) {
        return "";
      }
      if (job.settings.data.empty()) {
        return "no operator was given another type, and a search needs --data";
      }
      return job.settings.fix || stage.budget.is_set()
                 ? "no operator was given another type"
                 : "no operator was given another type, and a search needs --fix or a budget";
    case Need::repair:
      if (!stage.edits.fixes.empty()) {
        return "";
      }
      return job.settings.data.empty() ? "nothing was repaired, and tuning needs --data"
                                       : "nothing was repaired, and tuning gained nothing";
    case Need::open_dimension:
      return open_dimensions(stage.model).empty() ? "no input has an open dimension" : "";
    case Need::joined_output:
      return ports_of(stage.prepared, Side::outputs).size() > ports_of(stage.model, Side::outputs).size()
                 ? ""
                 : "no output joins unlike ranges";
    default:
      return "";
  }
}

std::string_view unless_it_has_samples(Need need, const Job& job, const Stages& stages) {
  if (job.task == Task::fix && (need == Need::measurement || need == Need::measured_layers)) {
    return "fix measures no quantized model";
  }
  if (need == Need::measured_layers && job.settings.format != Format::text) {
    return "only the text report leaves layers out";
  }
  if (job.settings.data.empty() && (job.settings.evaluation.empty() || job.task == Task::fix)) {
    return "there is no --data";
  }
  if (!stages.as<Sampled>()) {
    return unless_tflite(stages);
  }
  const Sampled& stage = *stages.as<Sampled>();
  if (need == Need::image_files && !has_feed(stage, &Feed::images)) {
    return "no input is read from image files";
  }
  if (need == Need::sound && !has_feed(stage, &Feed::sample_rate)) {
    return "no input is read from a recording";
  }
  if (need == Need::table && !has_feed(stage, &Feed::table)) {
    return "no input is read from a table";
  }
  if (need != Need::windows || has_feed(stage, &Feed::windows)) {
    return "";
  }
  return has_feed(stage, &Feed::table) ? "each row of the table is a whole sample"
                                       : "no input is read from a table or a recording";
}

std::string_view unless_met(Need need, const Job& job, const Stages& stages) {
  const std::shared_ptr<const Prepared>& prepared = stages.as<Prepared>();
  switch (need) {
    case Need::nothing:
      return "";
    case Need::tflite_file:
      return unless_tflite(stages);
    case Need::micro_target:
      return traits_of(job.settings.config.device).has_arena ? "" : "the target is not micro";
    case Need::text_report:
      return job.settings.format == Format::text ? "" : "only the text report has a short form";
    case Need::baseline:
      return job.settings.baseline.empty() ? "there is no baseline" : "";
    case Need::labels_or_c_array:
      return (stages.as<Sampled>() && has_labels(*stages.as<Sampled>())) || is_c_array(job.settings.output)
                 ? unless_tflite(stages)
                 : "no sample has a label, and no C array is written";
    case Need::samples:
    case Need::image_files:
    case Need::table:
    case Need::windows:
    case Need::sound:
    case Need::measurement:
    case Need::measured_layers:
      return unless_it_has_samples(need, job, stages);
    default:
      return prepared && prepared->deployed->layout ? unless_it_changes_model(need, job, stages)
                                                    : unless_assigned(job, stages);
  }
}

std::vector<Idle> idle_flags(const Job& job, const Stages& stages) {
  const std::shared_ptr<const Prepared>& prepared = stages.as<Prepared>();
  const bool has_chosen_types = prepared && prepared->deployed->layout;
  std::vector<Idle> idle;
  for (const Option& option : all_options()) {
    if (!is_given(job.options, option.name)) {
      continue;
    }
    const std::string flag = fmt::format("--{}", option.name);
    const std::string_view unused = has_chosen_types ? unless_quantized(option.need, job, *prepared) : "";
    if (const std::string_view why = unless_met(option.need, job, stages); !why.empty()) {
      idle.push_back({flag, why});
    } else if (!unused.empty()) {
      idle.push_back({flag, unused, job.settings.fix ? " beyond checks and repairs" : " beyond the checks"});
    } else if (option.need == Need::allowed_scheme && has_chosen_types) {
      for (const std::string& word : idle_allowances(job, stages)) {
        idle.push_back({word, "no operator was given that scheme"});
      }
    }
  }
  if (const std::string_view why = unless_met(Need::micro_target, job, stages);
      !why.empty() && !job.settings.baseline.empty() && job.settings.tolerances.arena_percent > 0) {
    idle.push_back({"--tolerance arena", why});
  }
  if (has_chosen_types) {
    add_idle_schemes(job.settings, *prepared, idle);
  }
  add_repeated_flags(job.options, idle);
  return idle;
}

}  // namespace

std::vector<std::string> remarks_on_idle_options(const Job& job, const Stages& stages) {
  std::set<std::string> told;
  std::map<std::string, std::vector<std::string>> flags_by_ending;
  for (const auto& [flag, why, extent] : idle_flags(job, stages)) {
    if (told.insert(flag).second) {
      flags_by_ending[fmt::format("{}: {}", extent, why)].push_back(printable(flag));
    }
  }
  std::vector<std::string> remarks;
  remarks.reserve(flags_by_ending.size());
  for (const auto& [ending, flags] : flags_by_ending) {
    remarks.push_back(fmt::format("{} had no effect{}.", listed(flags), ending));
  }
  return remarks;
}

}  // namespace tqlint
