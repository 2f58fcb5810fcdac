#include "rewrite/observe.h"

#include <deque>

#include "runtime/session.h"

namespace tqlint {

void observe_samples(const Model& model, std::span<const Samples> samples, const Workers& workers,
                     std::string_view stage,
                     const std::function<std::shared_ptr<SampleObserver>(size_t sample)>& make_observer) {
  for (const Samples& part : samples) {
    const Program program(model, part.entry.subgraph, input_shapes(*part.data), litert_reference_rounding);
    std::deque<Session> sessions;
    const Workers team{part.is_stream() ? 1 : workers.threads, workers.progress};
    for (int thread = 0; thread < team.threads; ++thread) {
      sessions.emplace_back(program);
    }
    for_each_in_order(team, stage, part.data->size(), [&](int thread, size_t sample) -> Merge {
      const std::shared_ptr<SampleObserver> observer = make_observer(sample);
      sessions[thread].run_sample(sample, part.data->sample(sample), *observer, part.step_of(sample) > 0);
      return [observer] { observer->merge_in_order(); };
    });
  }
}

}  // namespace tqlint
