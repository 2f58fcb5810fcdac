#pragma once

#include <list>
#include <unordered_set>

#include "measure/fingerprint.h"
#include "measure/runner.h"

namespace tqlint {

/// Checkpoints of earlier trials on one set of samples, from which a model that begins alike can resume.
/// One is taken where a trial parts from all before it, since the next is likely to part there or later. A
/// trial that is like none before it leaves one before its last layers, which are often tried alone.
class CheckpointCache {
 public:
  /// How to run one trial.
  struct Route {
    Checkpoint from;     ///< Without samples if the trial starts from its inputs.
    size_t save_at = 0;  ///< Where to take a checkpoint for `save`, if that lies beyond `from`.
  };

  CheckpointCache(size_t sample_count, size_t most_bytes)
      : sample_count_(sample_count), most_bytes_(most_bytes) {}

  /// Also makes room for the checkpoint that it asks for, by dropping those longest unused.
  Route route_for(const Fingerprint& print, const Runner& runner);

  void save(const Fingerprint& print, const Checkpoint& checkpoint);

 private:
  struct Saved {
    size_t prefix = 0;
    Checkpoint checkpoint;  ///< With tensors by their numbers in the fingerprint.
    size_t bytes = 0;
  };

  Checkpoint furthest_for(const Fingerprint& print, const Runner& runner);
  void make_room(size_t bytes);

  size_t sample_count_;
  size_t most_bytes_;
  std::list<Saved> saved_;  // The latest used comes last.
  std::unordered_set<size_t> seen_prefixes_;
};

}  // namespace tqlint
