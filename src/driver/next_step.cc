#include "driver/next_step.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "base/files.h"
#include "base/shell.h"
#include "base/text.h"
#include "driver/targeting.h"
#include "lint/stage_set.h"
#include "ops/multiply_adds.h"
#include "options/job_files.h"
#include "options/paths.h"
#include "report/wording.h"
#include "rules/catalogue.h"

namespace tqlint {
namespace {

// The bounds on the trials. Their work is in multiply-adds, which no machine changes. A plain trial is
// charged one run of the model on all the samples. Tuning has taken up to seven times as long as that, and
// tuning with a search for mixed precision eighteen times.
constexpr size_t most_trials = 10;
constexpr double most_trial_work = 4e12;
constexpr double runs_to_tune = 8;
constexpr double runs_to_search = 16;

/// With no data too, a repair is proved by running the model before and after it on a few samples.
constexpr size_t fewest_samples_charged = 16;

/// An option that a trial may add.
struct Addition {
  std::string_view option;
  std::string_view value;                           ///< Empty for any.
  std::string_view cost;                            ///< Where the trial's figures do not show it.
  std::vector<PortRow> Figures::* ports = nullptr;  ///< The names of those in float32 end the cost.
  bool prepares_data = false;
};

/// The least intrusive first. None loosens a limit, or leaves out a part of the model.
constexpr auto additions = std::to_array<Addition>({
    {.option = "mean", .prepares_data = true},
    {.option = "std", .prepares_data = true},
    {.option = "bgr", .prepares_data = true},
    {"fix"},
    {"allow", "int16"},
    {"allow", "int4", "some weights have 4 bits"},
    {"allow"},
    {"keep-float"},
    {"output-type", "", "the application reads float32 from", &Figures::outputs},
    {"input-type", "", "the application passes float32 to", &Figures::inputs},
    {"activations", "", "inputs and outputs become int16"},
    {"split-outputs", "", "an output becomes several"},
});

/// What has to be wrong for some options to be worth a trial.
enum class Trouble { any, types_or_damage, types, damage };

/// Those that are worth a trial whatever the findings advise.
std::vector<std::pair<Flags, Trouble>> usual_flags() {
  const Flag fix{"fix"};
  const Flag wider{"allow", "int16,float"};
  const Flag float_input{"input-type", "float32"};
  const Flag float_output{"output-type", "float32"};
  return {{{fix}, Trouble::any},
          {{fix, {"allow", "int16"}}, Trouble::types_or_damage},
          {{{"allow", "float"}}, Trouble::types},
          {{fix, wider}, Trouble::types_or_damage},
          {{fix, float_output}, Trouble::damage},
          {{fix, float_input}, Trouble::damage},
          {{fix, wider, float_input, float_output}, Trouble::damage},
          {{fix, {"split-outputs"}}, Trouble::damage}};
}

struct OptionTrial {
  GivenOptions options;
  Trouble trouble = Trouble::any;
};

const Addition* addition_for(const GivenOption& given) {
  const auto* found = std::ranges::find_if(additions, [&](const Addition& addition) {
    return addition.option == given.option->name && (addition.value.empty() || addition.value == given.text);
  });
  return found == additions.end() ? nullptr : found;
}

/// Its most intrusive option decides, and then the next.
unsigned intrusion_of(const OptionTrial& trial) {
  unsigned bits = 0;
  for (const GivenOption& given : trial.options) {
    bits |= 1U << static_cast<unsigned>(addition_for(given) - additions.data());
  }
  return bits;
}

/// Those that the job lacks. None unless all are of `additions`.
GivenOptions options_to_add(const Flags& flags, const Job& job) {
  GivenOptions options;
  for (const Flag& flag : flags) {
    GivenOption given{find_option(flag.name), flag.value};
    if (given.option == nullptr || addition_for(given) == nullptr) {
      return {};
    }
    const auto is_same = [&](const GivenOption& old) {
      return old.option == given.option && old.text == given.text;
    };
    if (std::ranges::none_of(job.options, is_same)) {
      options.push_back(std::move(given));
    }
  }
  return options;
}

/// How the findings say that the data should be prepared.
GivenOptions advised_preparation(const Report& report, const Job& job) {
  GivenOptions preparation;
  for (const Finding* finding : new_findings(report)) {
    for (const Flags& flags : finding->advised) {
      std::ranges::copy_if(options_to_add(flags, job), std::back_inserter(preparation),
                           [](const GivenOption& given) { return addition_for(given)->prepares_data; });
    }
  }
  return preparation;
}

bool shows_damage(const Report& report) {
  const std::shared_ptr<const Measured>& measured = report.stages->as<Measured>();
  return measured && measured->profile;
}

/// What a plain trial is charged, as far as this run of the job got.
double work_of(const Report& report) {
  const Model& model = report.stages->as<Prepared>()->prepared;
  const InferredShapes inferred = infer_shapes(model);
  double work = 0;
  for (const Place place : operator_places(model)) {
    work += multiply_adds(model.op(place), [&](int index) {
      const Place tensor{place.subgraph, index};
      return inferred.shapes[tensor].value_or(model.tensor(tensor).shape);
    });
  }
  size_t samples = 0;
  if (const std::shared_ptr<const Sampled>& stage = report.stages->as<Sampled>()) {
    for (const auto* set : {&stage->calibration, &stage->evaluation}) {
      samples += set->empty() ? 0 : set->front().data->size();
    }
  }
  return work * static_cast<double>(std::max(samples, fewest_samples_charged));
}

/// How many plain trials this one is charged.
double runs_of(const Settings& settings) {
  const bool may_search = !settings.data.empty() && !settings.config.allowed.empty();
  return std::max(1.0, (settings.fix ? runs_to_tune : 0) + (may_search ? runs_to_search : 0));
}

/// The trials that are worth making, by what the runs so far have shown.
class TrialQueue {
 public:
  /// A model that passes on wrongly prepared data would fail on the device, so every trial has `preparation`.
  TrialQueue(const Job& job, GivenOptions preparation) : job_(job), preparation_(std::move(preparation)) {
    add({preparation_});
    for (const auto& [flags, trouble] : usual_flags()) {
      add({options_to_add(flags, job), trouble});
    }
  }

  /// From a run of the job with `added`. What its findings advise is tried on top of that.
  void learn(const Report& report, const GivenOptions& added) {
    if (shows_damage(report)) {
      troubles_.insert({Trouble::damage, Trouble::types_or_damage});
    }
    for (const Finding* finding : new_findings(report)) {
      const bool fails = finding->severity >= job_.settings.policy.fail_on;
      if (fails && find_rule(finding->rule)->belongs_to<Prepared>()) {
        troubles_.insert({Trouble::types, Trouble::types_or_damage});
      }
      // A trial does not trace damage, so its suspects stay warnings.
      if (fails || (finding->predicts_damage && finding->severity == Severity::warning)) {
        for (const Flags& flags : finding->advised) {
          add({overlay(added, options_to_add(flags, job_))});
        }
      }
    }
  }

  /// The least intrusive that is left.
  std::optional<GivenOptions> take() {
    const auto next = std::ranges::find_if(trials_, [&](const OptionTrial& trial) {
      return troubles_.contains(trial.trouble) && !taken_.contains(key_of(trial));
    });
    if (next == trials_.end()) {
      return std::nullopt;
    }
    taken_.insert(key_of(*next));
    return next->options;
  }

 private:
  using Key = std::set<std::string>;

  static Key key_of(const OptionTrial& trial) {
    Key key;
    for (const GivenOption& given : trial.options) {
      key.insert(fmt::format("{}={}", given.option->name, given.text.value()));
    }
    return key;
  }

  void add(OptionTrial trial) {
    if (!trial.options.empty()) {
      trial.options = overlay(preparation_, trial.options);
      const auto place = std::ranges::upper_bound(trials_, intrusion_of(trial), {}, intrusion_of);
      trials_.insert(place, std::move(trial));
    }
  }

  const Job& job_;
  GivenOptions preparation_;
  std::vector<OptionTrial> trials_;
  std::set<Key> taken_;
  std::set<Trouble> troubles_{Trouble::any};
};

/// A flag replaces what the configuration says of its option, so that is said again.
GivenOptions with_configured_values(const GivenOptions& added, const Job& job) {
  GivenOptions options;
  for (const GivenOption& old : job.options) {
    if (!old.file.empty() && old.text && !old.option->accumulates && is_given(added, old.option->name)) {
      options.push_back(old);
    }
  }
  options.insert(options.end(), added.begin(), added.end());
  return options;
}

std::vector<std::string> arguments_for(const GivenOptions& options) {
  std::vector<std::string> words;
  for (const GivenOption& given : options) {
    const std::string text = portable_text(given);
    if (text.starts_with('-')) {
      words.push_back(fmt::format("--{}={}", given.option->name, text));
    } else {
      words.insert(words.end(), {flag_of(*given.option), text});
    }
  }
  std::erase(words, "");
  return words;
}

std::string shell_line(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), for_shell);
  return fmt::to_string(fmt::join(words, " "));
}

/// The user's command with more flags, and without those that only choose how it reports.
std::string command_with(const std::string& flags, const Job& job) {
  if (!path_exists(job.model.path) || !job.model.attachments.data.empty()) {
    return "the same call, with the keywords for " + flags;  // Python holds the model or the data.
  }
  GivenOptions given = job.options;
  std::erase_if(given, [](const GivenOption& one) {
    return !one.file.empty() || !one.text || one.option->group == "Reporting" ||
           one.option->name == "threads";
  });
  std::vector<std::string> words = arguments_for(given);
  words.insert(words.begin(), {"tqlint", (job.model.path.starts_with('-') ? "./" : "") + job.model.path});
  return shell_line(std::move(words)) + " " + flags;
}

Job trial_job(Job job, const GivenOptions& added) {
  job.is_trial = true;
  job.settings.save_samples.clear();
  job.settings.save_ranges.clear();
  job.settings.graph.clear();
  for (const GivenOption& given : added) {
    set_option(*given.option, given.text.value(), job.settings);
    job.options.push_back(given);
  }
  return job;
}

/// The less, the nearer a run is to passing: by the bytes over its size limit, and then by its noise.
std::pair<size_t, double> shortfall_of(const Report& report, const Job& job) {
  if (report.judged.empty()) {
    return {std::numeric_limits<size_t>::max(), 0};
  }
  const size_t bytes = report.quantized_bytes.value_or(0);
  const size_t limit = config_of(job.settings).device.max_file_bytes.value_or(bytes);
  return {bytes - std::min(bytes, limit), -report.judged.front().db};
}

std::string cost_of(const Addition& addition, const Report& trial) {
  if (addition.prepares_data) {
    return "the application must prepare its input as this command does";
  }
  if (addition.ports == nullptr) {
    return std::string(addition.cost);
  }
  std::vector<std::string> names;
  for (const PortRow& port : trial.*addition.ports) {
    if (port.encoding.type == TensorType::FLOAT32) {
      names.push_back(fmt::format("'{}'", port.full_name()));
    }
  }
  return names.empty() ? "" : fmt::format("{} {}", addition.cost, listed_briefly(names, 3));
}

std::vector<std::string> costs_of(const GivenOptions& options, const Report& trial) {
  std::vector<std::string> costs;
  for (const GivenOption& given : options) {
    const std::string cost = cost_of(*addition_for(given), trial);
    if (!cost.empty() && std::ranges::count(costs, cost) == 0) {
      costs.push_back(cost);
    }
  }
  // With no data there are no figures to show it.
  if (trial.layers.empty() && is_given(options, "allow")) {
    costs.emplace_back("some operators are not int8");
  }
  return costs;
}

/// A pipe cannot be read again.
bool can_be_tried(const Job& job, const Report& report) {
  const std::shared_ptr<const Prepared>& prepared = report.stages->as<Prepared>();
  const auto is_stream = [](const std::string& path) {
    std::error_code missing;
    return std::filesystem::is_other(path, missing);
  };
  return job.task == Task::check && prepared && prepared->deployed->layout &&
         std::ranges::none_of(files_read(job.settings), is_stream);
}

}  // namespace

std::optional<NextStep> find_next_step(const Job& job, const Report& report,
                                       const std::function<Report(const Job&)>& run) {
  if (report.status != Status::failed || job.settings.force || !can_be_tried(job, report)) {
    return std::nullopt;
  }
  NextStep next;
  TrialQueue queue(job, advised_preparation(report, job));
  queue.learn(report, {});
  double work = work_of(report);
  double spent = 0;
  while (next.trials < most_trials && !next.passes()) {
    const std::optional<GivenOptions> options = queue.take();
    if (!options) {
      break;
    }
    const std::vector<std::string> arguments = arguments_for(with_configured_values(*options, job));
    const std::string flags = shell_line(arguments);
    const Job trial = trial_job(job, *options);
    spent += work * runs_of(trial.settings);
    if (spent > most_trial_work) {
      next.untried = flags;
      break;
    }
    ++next.trials;
    Report result = run(trial);
    queue.learn(result, *options);
    work = result.stages->as<Prepared>() ? work_of(result) : work;
    // A trial does not trace damage, so it cannot tell which findings a damaged model would have.
    if (shows_damage(result)) {
      result.status = std::max(result.status, Status::failed);
    }
    if (result.status == Status::passed || !next.result ||
        shortfall_of(result, job) < shortfall_of(*next.result, job)) {
      result.stages.reset();
      const std::vector<std::string> costs = costs_of(*options, result);
      next = {next.trials,
              std::make_shared<const Report>(std::move(result)),
              arguments,
              flags,
              command_with(flags, job),
              costs};
    }
  }
  return next;
}

}  // namespace tqlint
