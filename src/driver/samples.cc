#include "driver/samples.h"

#include <algorithm>
#include <filesystem>

#include "dataset/adapter.h"
#include "driver/usage.h"
#include "extract/head_samples.h"
#include "measure/stateful.h"
#include "options/names.h"
#include "rewrite/fixed_data.h"
#include "rewrite/repair.h"
#include "rules/support/evidence.h"

namespace tqlint {
namespace {

/// Data that was opened for a rewritten model, with feeds that point into the user's file as findings do.
class WithOriginalPorts final : public Adapter {
 public:
  WithOriginalPorts(std::shared_ptr<const Dataset> data, const Model& model)
      : Adapter(std::move(data)), feeds_(base().feeds()) {
    for (Feed& feed : feeds_) {
      const Place origin = model.tensor(feed.port.tensor).origin;
      feed.port.tensor = origin.exists() ? origin : feed.port.tensor;
    }
  }

  const std::vector<Feed>& feeds() const override { return feeds_; }

 private:
  std::vector<Feed> feeds_;
};

/// `data` has the calibration samples if these are to be read as those were, and gets the fixes.
std::vector<Samples> open_set(const Model& model, const Job& job, const std::string& option,
                              const std::vector<Named<std::string>>& sources, std::optional<size_t> limit,
                              OpenedData& data) {
  if (sources.empty()) {
    return {};
  }
  const Settings& settings = job.settings;
  const PathAliases& aliases = job.model.attachments.data;
  DataRequest request{
      .option = option, .sources = sources, .preprocessing = settings.preprocessing, .limit = limit};
  for (const StatePair& pair : settings.config.states) {
    request.carried.push_back(pair.input);
  }
  const std::vector<Samples>& calibration = data.calibration.entries;
  std::vector<Samples> samples;
  for (const Entry& entry : entries_of(model)) {
    request.calibration = calibration.empty() ? nullptr : calibration[samples.size()].data.get();
    const std::shared_ptr<const Dataset> opened =
        settings.fix ? open_fixed_dataset(model, entry, request, aliases, data.fixes)
                     : open_dataset(model, entry, request, aliases);
    samples.push_back({entry, std::make_shared<const WithOriginalPorts>(opened, model)});
  }
  return with_recordings(std::move(samples), model, settings.config.states);
}

/// Whether --samples left some out that can still be read, which those of a pipe cannot.
bool has_more(const Samples& samples) {
  return std::ranges::any_of(samples.data->feeds(), [&](const Feed& feed) {
    std::error_code missing;
    return feed.count > samples.data->size() && !std::filesystem::is_other(feed.file, missing);
  });
}

/// With no data, a repair is proved on random inputs, which takes memory too.
std::optional<ThreadLimit> tightest_limit(const Model& model, const OpenedData& data, bool repairs,
                                          int threads) {
  std::optional<ThreadLimit> tightest;
  for (const SampleSet* set : {&data.calibration, &data.evaluation}) {
    const bool runs =
        std::ranges::any_of(set->entries, [](const Samples& part) { return part.data->usable(); });
    if (runs || (repairs && set == &data.calibration)) {
      const std::optional<ThreadLimit> limit = thread_limit_for(model, set->entries, threads);
      tightest = limit && (!tightest || limit->threads < tightest->threads) ? limit : tightest;
    }
  }
  return tightest;
}

}  // namespace

OpenedData open_data(const Model& model, const Extraction* extraction, const Job& job, int threads) {
  const Settings& settings = job.settings;
  const bool has_head = runs_head(settings, extraction);
  const Model& fed = has_head ? extraction->whole : model;
  OpenedData data;
  // Comparing calibrates nothing, so it measures on its --data.
  SampleSet& given = job.task == Task::compare ? data.evaluation : data.calibration;
  given.entries = open_set(fed, job, "--data", settings.data, settings.samples, data);
  // A model looks sound on the few samples that it was calibrated on, so more are measured on.
  const bool are_too_few = job.task == Task::check && settings.samples && *settings.samples < fewest_to_judge;
  const std::optional<size_t> limit = are_too_few ? fewest_to_judge : settings.samples;
  if (!settings.evaluation.empty()) {
    data.evaluation.entries = open_set(fed, job, "--eval", settings.evaluation, limit, data);
  } else if (are_too_few && are_usable(given.entries) && std::ranges::any_of(given.entries, has_more)) {
    data.evaluation.entries = open_set(fed, job, "--data", settings.data, limit, data);
  }
  data.thread_limit = tightest_limit(fed, data, settings.fix, threads);
  return has_head ? through_head(std::move(data), *extraction, model, settings.config) : data;
}

OpenedData through_head(OpenedData data, const Extraction& extraction, const Model& body,
                        const Config& config) {
  for (SampleSet* set : {&data.calibration, &data.evaluation}) {
    if (!set->entries.empty()) {
      Samples& part = set->entries.at(extraction.entry);
      set->labelled_output = part.data->labelled_output();
      part = samples_of_body(extraction, part);
      set->entries = with_recordings(samples_for(body, set->entries), body, config.states);
    }
  }
  return data;
}

Sampled bind_samples(const Prepared& prepared, const OpenedData& data, const Settings& settings) {
  Sampled sampled{prepared, data.calibration.entries, data.evaluation.entries};
  if (!sampled.fits()) {
    return sampled;
  }
  for (auto [samples, set] : {std::pair(&sampled.calibration, &data.calibration),
                              std::pair(&sampled.evaluation, &data.evaluation)}) {
    try {
      *samples = with_state(*samples, prepared.prepared, prepared.config.states, prepared.workers.progress);
    } catch (const OperatorError& error) {
      sampled.failure = failure_of(error, *samples);
      return sampled;
    }
    for (size_t entry = 0; entry < samples->size(); ++entry) {
      Samples& part = (*samples)[entry];
      part.usage = usage_of(prepared, settings, part, entry, set->labelled_output);
    }
  }
  return sampled;
}

RunFailure failure_of(const OperatorError& error, std::span<const Samples> samples) {
  RunFailure failure{error};
  for (const Samples& part : samples) {
    if (error.sample && part.entry.subgraph == error.entry_subgraph) {
      failure.sample = part.data->position(*error.sample);
    }
  }
  return failure;
}

}  // namespace tqlint
