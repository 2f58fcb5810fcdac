#include "driver/batch.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "driver/report_files.h"
#include "lint/baseline.h"
#include "model/read.h"
#include "options/job_files.h"
#include "options/option_values.h"
#include "options/paths.h"
#include "report/baseline_file.h"
#include "rules/catalogue.h"

namespace tqlint {
namespace {

std::vector<ModelFile> configured_models(const Configuration& configuration) {
  std::vector<ModelFile> models;
  std::set<std::string> listed;
  for (const Configuration::Section& section : configuration.models) {
    if (configuration.confinement) {
      configuration.confinement->check_models(section.pattern, section.line, section.models);
    }
    for (const std::string& path : section.models) {
      if (listed.insert(path).second) {
        models.push_back({path});
      }
    }
  }
  if (models.empty()) {
    fail("no model was given; see tqlint --help");
  }
  return models;
}

/// A configuration says how to quantize. The other tasks take from it what applies to them, and never write
/// where the quantized model or its self-test goes.
void keep_for_task(Task task, const GivenOptions& given, GivenOptions& configured) {
  std::erase_if(configured, [&](const GivenOption& one) { return !one.option->applies_to(task); });
  withdraw(configured, "output");
  withdraw(configured, "save-self-test");
  if (task != Task::compare) {
    return;
  }
  // It measures on one set of samples.
  if (is_given(given, "data")) {
    withdraw(configured, "eval");
  }
  if (is_given(given, "eval") || is_given(configured, "eval")) {
    withdraw(configured, "data");
  }
}

bool names_only_regressions(const std::string& pattern) {
  return std::ranges::all_of(rules_matching(pattern),
                             [](const std::string& id) { return find_rule(id)->needs_baseline; });
}

/// What the file says in general must not answer for what the flags ask now.
void let_flags_ask(const Settings& flags, Job& job) {
  for (const GivenOption& given : job.options) {
    const std::string rule(given.option->checked_by);
    if (!rule.empty() && given.text && given.file.empty() && !flags.policy.severities.contains(rule)) {
      job.settings.policy.severities.erase(rule);
    }
  }
  // The rules that a file selects are those of its gate, which `fix` and `compare` are not.
  if (job.task != Task::check) {
    job.settings.selected = flags.selected;
  }
  // A section or a flag may narrow what the file selects, but not to nothing.
  const Policy& policy = job.settings.policy;
  const auto is_wanted = [&](const std::string& rule) { return policy.wants(rule); };
  if (flags.selected.empty() && std::ranges::any_of(policy.selected, is_wanted)) {
    std::erase_if(job.settings.selected, [&](const std::string& pattern) {
      return std::ranges::none_of(rules_matching(pattern), is_wanted);
    });
  }
  if (is_given(job.options, "no-baseline")) {
    std::erase_if(job.settings.selected, names_only_regressions);
  }
}

/// The positions of the [[model]] sections that name each file, in order.
using SectionsByFile = std::map<FileIdentity, std::set<size_t>>;

SectionsByFile sections_by_file(const Configuration& configuration) {
  SectionsByFile sections;
  for (size_t position = 0; position < configuration.models.size(); ++position) {
    for (const std::string& path : configuration.models[position].models) {
      sections[identity_of(path)].insert(position);
    }
  }
  return sections;
}

void configure(Job& job, const Configuration& configuration, const std::set<size_t>& sections,
               const GivenOptions& given) {
  GivenOptions options = configuration.common.options;
  std::vector<Suppression> suppressions = configuration.common.suppressions;
  for (const size_t position : sections) {
    const Configuration::Section& section = configuration.models[position];
    options = overlay(std::move(options), section.options);
    suppressions.insert(suppressions.end(), section.suppressions.begin(), section.suppressions.end());
  }
  if (job.task != Task::check) {
    keep_for_task(job.task, given, options);
  }
  job.options = overlay(std::move(options), given);
  if (configuration.confinement) {
    configuration.confinement->check_options(job.options);
  }
  job.settings = settings_from(job.options);
  if (configuration.confinement) {
    withdraw(job.options, "config");  // It was only found, and a command that named it would trust it.
  }
  job.settings.policy.suppressions = std::move(suppressions);
  let_flags_ask(settings_from(given), job);
}

void check_one_model_options(const Batch& batch, const GivenOptions& given) {
  const size_t count = batch.jobs.size();
  const bool has_page = std::ranges::any_of(batch.settings.reports, is_page);
  if (count > 1 && has_page) {
    fail("an HTML report takes one model, but there are {}", count);
  }
  std::vector<std::string_view> names{"graph"};
  std::ranges::transform(saving_options(), std::back_inserter(names), &Option::name);
  for (const std::string_view name : names) {
    if (count > 1 && is_given(given, name)) {
      fail("{} takes one model, but there are {}; give each its own in a [[model]] section of tqlint.toml",
           flag_of(*find_option(name)), count);
    }
  }
  const auto draws = [](const Job& job) { return !job.settings.graph.empty(); };
  if (is_given(given, "focus") && !has_page && std::ranges::none_of(batch.jobs, draws)) {
    fail("--focus needs a diagram: pass --graph FILE or --report FILE.html");
  }
}

/// Saved samples are named after an input, which is not known until the model is read, and models often share
/// that name.
void check_sample_folder(const Job& job, std::span<const Job> jobs) {
  const std::string& folder = job.settings.save_samples;
  FileSet at_risk = file_set_of(earlier_samples(job.settings));
  at_risk.insert(identity_of(folder));
  const auto is_at_risk = [&](const std::string& path) { return at_risk.contains(identity_of(path)); };
  for (const Job& other : jobs) {
    const Settings& settings = other.settings;
    // The ending makes "a" and "a/" one folder even before it exists.
    const bool is_shared =
        !settings.save_samples.empty() && same_file(folder + "/.", settings.save_samples + "/.");
    if (&other != &job && (is_shared || std::ranges::any_of(files_read(settings), is_at_risk) ||
                           std::ranges::any_of(files_written(settings), is_at_risk))) {
      fail(
          "{}: the samples of {} would be saved among files of {}, which could be lost; give each model's "
          "save-samples a folder of its own",
          folder, job.model.path, other.model.path);
    }
  }
}

void check_files(const Batch& batch) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs = batch.settings.reports;
  for (const Job& job : batch.jobs) {
    std::ranges::move(files_read(job.settings), std::back_inserter(inputs));
    std::ranges::move(files_written(job.settings), std::back_inserter(outputs));
    inputs.push_back(job.model.path);
    if (job.task == Task::compare) {
      inputs.push_back(job.compared.path);
    }
  }
  check_outputs(outputs, std::move(inputs));
  for (const Job& job : batch.jobs) {
    check_replaceable(job.settings, job.task == Task::fix);
    if (!job.settings.save_samples.empty()) {
      check_sample_folder(job, batch.jobs);
    }
  }
}

/// A pipe can be read only once, and the files in which its model keeps weights must be known before any
/// write.
void read_piped_models(std::span<Job> jobs) {
  for (Job& job : jobs) {
    for (ModelFile* model : {&job.model, &job.compared}) {
      if (std::error_code missing; !model->content && std::filesystem::is_fifo(model->path, missing)) {
        model->content = map_file(model->path);
      }
    }
  }
}

std::set<std::string> known_models(const Configuration& configuration, const std::vector<Job>& jobs) {
  std::set<std::string> models;
  for (const Configuration::Section& section : configuration.models) {
    std::ranges::copy_if(section.models, std::inserter(models, models.end()), path_exists);
  }
  for (const Job& job : jobs) {
    models.insert(job.model.path);
  }
  return models;
}

/// A regression from an even older baseline excuses no regression from this one, and nothing makes a model
/// fit a device that is too small for it.
std::vector<Baseline> with_acceptable_findings(std::vector<Baseline> baselines) {
  for (Baseline& baseline : baselines) {
    std::erase_if(baseline.findings, [](const Finding& finding) {
      const Rule* rule = find_rule(finding.rule);
      return rule == nullptr || rule->needs_baseline ||
             (rule->belongs_to<Finished>() && !finding.limits.empty());
    });
  }
  return baselines;
}

void load_baselines(const Configuration& configuration, std::vector<Job>& jobs) {
  const std::set<std::string> known = known_models(configuration, jobs);
  std::map<std::string, std::vector<Baseline>> files;
  std::map<std::string, size_t> users;  // A model's own section may name a baseline for it alone.
  for (const Job& job : jobs) {
    ++users[job.settings.baseline];
  }
  for (Job& job : jobs) {
    const std::string& path = job.settings.baseline;
    if (path.empty()) {
      continue;
    }
    if (!files.contains(path)) {
      files[path] = with_acceptable_findings(read_baselines(path));
    }
    job.settings.policy.baseline =
        std::make_shared<const Baseline>(baseline_for(job.model.path, files[path], known, users[path] == 1));
  }
}

}  // namespace

void refuse_overwriting_weights(std::span<const Job> jobs) {
  std::vector<std::string> outputs;
  for (const Job& job : jobs) {
    const Settings& settings = job.settings;
    for (const auto& paths : {files_written(settings), settings.reports, earlier_samples(settings)}) {
      std::ranges::copy_if(paths, std::back_inserter(outputs), path_exists);
    }
  }
  if (outputs.empty()) {
    return;
  }
  FileSet weights;
  for (const Job& job : jobs) {
    for (const ModelFile* model : {&job.model, &job.compared}) {
      weights.merge(file_set_of(model->content ? weight_files_of(*model->content, model->path)
                                               : weight_files_behind(model->path)));
    }
  }
  for (const std::string& output : outputs) {
    check_apart(output, weights);
  }
}

Batch plan_batch(Task task, std::vector<ModelFile> models, const GivenOptions& given,
                 ConfigurationSource source) {
  const std::string path = settings_from(given).configuration;
  const Configuration configuration = path.empty() ? Configuration() : read_configuration(path, source);
  if (models.empty()) {
    models = configured_models(configuration);
  }
  for (ModelFile& model : models) {
    model.path = portable_path(model.path);
  }

  Batch batch;
  if (task == Task::compare) {
    batch.jobs.push_back({task, models.at(0), models.at(1)});
  } else {
    for (ModelFile& model : models) {
      batch.jobs.push_back({task, std::move(model)});
    }
  }
  SectionsByFile sections = sections_by_file(configuration);
  for (Job& job : batch.jobs) {
    configure(job, configuration, sections[identity_of(job.model.path)], given);
  }
  batch.settings = settings_from(overlay(configuration.common.options, given));
  batch.settings.focus = batch.jobs.front().settings.focus;
  check_one_model_options(batch, given);
  check_files(batch);
  read_piped_models(batch.jobs);
  refuse_overwriting_weights(batch.jobs);
  load_baselines(configuration, batch.jobs);
  return batch;
}

std::optional<std::string> finish_batch(const Batch& batch, std::vector<Report>& reports) {
  try {
    write_reports(reports, batch.settings);
    return std::nullopt;
  } catch (const Error& error) {
    mark_as_error(reports.size() == 1 ? reports.front() : reports.emplace_back(), error.what());
    return error.what();
  }
}

}  // namespace tqlint
