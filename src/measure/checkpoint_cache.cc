#include "measure/checkpoint_cache.h"

#include <algorithm>
#include <numeric>

#include "ops/table.h"

namespace tqlint {
namespace {

/// Copying and keeping tensors is not free, so a checkpoint has to spare this share of a run.
constexpr double least_share_spared = 1.0 / 16;

/// A checkpoint that may never be used is to leave most of the room to the others.
constexpr size_t heads_that_fit = 16;

/// A checkpoint holds no variables, and a fingerprint's prefixes do not cover the subgraphs that they call.
bool is_stateless(const Subgraph& graph) {
  const auto has_state = [](const Operator& op) { return definition_of(op).dependence == Dependence::state; };
  return std::ranges::none_of(graph.operators, has_state) &&
         std::ranges::none_of(graph.tensors, &Tensor::is_variable);
}

/// For one sample, at each stop. A tensor of unknown size counts as the largest there is.
std::vector<size_t> live_bytes(const Runner& runner) {
  std::vector<size_t> changes(runner.graph().operators.size() + 2);
  for (size_t tensor = 0; tensor < runner.lifetimes().size(); ++tensor) {
    const Runner::Lifetime life = runner.lifetimes()[tensor];
    const std::optional<Value>& known = runner.schedule().known[tensor];
    if (life.first <= life.last) {
      const size_t bytes = known ? known->count() * element_size(known->type) : max_tensor_bytes;
      changes[life.first] += bytes;
      changes[life.last + 1] -= bytes;
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes;
}

/// The first stop after which little is left to run and to hold, or else 0.
size_t start_of_head(const Runner& runner, std::span<const size_t> bytes, size_t room) {
  for (size_t stop = 1; stop < runner.graph().operators.size(); ++stop) {
    if (runner.share_before(stop) >= 1 - least_share_spared && bytes[stop] <= room / heads_that_fit) {
      return stop;
    }
  }
  return 0;
}

/// For each tensor that is live at a stop, its number in the fingerprint.
std::map<int, int> live_numbers(const Fingerprint& print, const Runner& runner, size_t stop) {
  std::map<int, int> numbers;
  for (int tensor = 0; tensor < std::ssize(print.numbers); ++tensor) {
    if (runner.lifetimes()[tensor].contains(stop)) {
      numbers[tensor] = print.numbers[tensor];
    }
  }
  return numbers;
}

}  // namespace

Checkpoint CheckpointCache::furthest_for(const Fingerprint& print, const Runner& runner) {
  auto best = saved_.end();
  Checkpoint result;
  for (auto saved = saved_.begin(); saved != saved_.end(); ++saved) {
    const size_t stop = saved->checkpoint.next;
    if (stop <= result.next || stop >= print.prefixes.size() || print.prefixes[stop] != saved->prefix) {
      continue;
    }
    // The rest of this model may read a tensor that the rest of that one had no use for.
    const auto is_held = [&](const auto& live) {
      return saved->checkpoint.samples.front().contains(live.second);
    };
    if (std::ranges::all_of(live_numbers(print, runner, stop), is_held)) {
      best = saved;
      result.next = stop;
    }
  }
  if (best == saved_.end()) {
    return result;
  }
  result.samples.resize(sample_count_);
  for (const auto& [tensor, number] : live_numbers(print, runner, result.next)) {
    for (size_t sample = 0; sample < sample_count_; ++sample) {
      result.samples[sample][tensor] = best->checkpoint.samples[sample].at(number);
    }
  }
  saved_.splice(saved_.end(), saved_, best);
  return result;
}

void CheckpointCache::make_room(size_t bytes) {
  for (const Saved& saved : saved_) {
    bytes += saved.bytes;
  }
  while (bytes > most_bytes_) {
    bytes -= saved_.front().bytes;
    saved_.pop_front();
  }
}

CheckpointCache::Route CheckpointCache::route_for(const Fingerprint& print, const Runner& runner) {
  if (most_bytes_ == 0 || sample_count_ == 0 || !is_stateless(runner.graph())) {
    return {};
  }
  Route route{.from = furthest_for(print, runner)};
  const std::vector<size_t> bytes = live_bytes(runner);
  const double least_share = runner.share_before(route.from.next) + least_share_spared;
  for (size_t stop = 0; stop < print.prefixes.size(); ++stop) {
    const bool is_shared = !seen_prefixes_.insert(print.prefixes[stop]).second;
    if (is_shared && runner.share_before(stop) >= least_share && bytes[stop] <= most_bytes_ / sample_count_) {
      route.save_at = stop;
    }
  }
  if (route.from.next == 0 && route.save_at == 0) {
    route.save_at = start_of_head(runner, bytes, most_bytes_ / sample_count_);
  }
  if (route.save_at > 0) {
    make_room(bytes[route.save_at] * sample_count_);
  }
  return route;
}

void CheckpointCache::save(const Fingerprint& print, const Checkpoint& checkpoint) {
  Saved saved{.prefix = print.prefixes[checkpoint.next], .checkpoint = {.next = checkpoint.next}};
  for (const LiveTensors& live : checkpoint.samples) {
    LiveTensors& by_number = saved.checkpoint.samples.emplace_back();
    for (const auto& [tensor, value] : live) {
      by_number[print.numbers[tensor]] = value;
      saved.bytes += value.bytes().size();
    }
  }
  saved_.push_back(std::move(saved));
}

}  // namespace tqlint
