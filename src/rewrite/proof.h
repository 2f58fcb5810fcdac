#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"

namespace tqlint {

/// How near a repaired model's outputs must stay to the original's.
inline constexpr double min_proof_db = 60;

/// Judges one change after another to a float model. Outputs are compared with those of the earliest version
/// that could run, so that small drifts cannot add up.
class Proof {
 public:
  struct Verdict {
    bool holds = false;
    std::string remark;  ///< Why it does not hold; if it does, why the outputs could not be compared.
  };

  /// How many of the samples it runs.
  enum class Extent { few, all };

  /// `samples` is usable data for every entry, or empty for seeded inputs.
  Proof(std::span<const Samples> samples, Workers workers, Extent extent = Extent::few)
      : samples_(samples.begin(), samples.end()), workers_(std::move(workers)), extent_(extent) {}

  /// `before` is the first model, or the last `after` that held.
  Verdict judge(const Model& before, const Model& after);

  /// Whether the last `after` that held does so on all the samples too. Nothing is judged afterwards.
  bool holds_on_all(const Model& model) &&;

  /// One entry, run on inputs of one set of shapes.
  struct Trial {
    size_t entry = 0;
    std::vector<Shape> shapes;
    bool is_seeded = false;

    auto operator<=>(const Trial&) const = default;
  };

 private:
  using Outputs = std::vector<std::vector<Value>>;  // By sample, then by output.

  struct Reference {
    Model model;
    Outputs outputs;  ///< On the first batch.
  };

  std::vector<Trial> trials_for(const Model& model, size_t entry) const;
  size_t batch_count(const Trial& trial) const;
  Outputs run(const Model& model, const Trial& trial, size_t batch) const;
  std::string what_moved(const Model& after, const Trial& trial) const;
  Verdict judge_entry(const Model& before, const Model& after, size_t entry);

  std::vector<Samples> samples_;
  Workers workers_;
  Extent extent_;
  std::map<Trial, Reference> references_;
};

}  // namespace tqlint
