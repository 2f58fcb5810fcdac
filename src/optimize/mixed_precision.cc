#include "optimize/mixed_precision.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/layer_name.h"
#include "optimize/cost.h"
#include "quantize/precision.h"
#include "target/device_types.h"

namespace tqlint {
namespace {

// Ranking takes many trials and needs few samples; whether the budget is met is asked seldom, of many.
constexpr size_t ranking_samples = 24;
constexpr size_t deciding_samples = 1000;
constexpr size_t most_stretches = 64;
constexpr size_t most_second_thoughts = 24;

/// A stretch with less than this share of the allowed noise is not worth cutting up.
constexpr double negligible_excess = 1.0 / 32;

/// Operators that follow each other, and the noise when only they are in 8 bits.
struct Stretch {
  std::vector<Place> operators;
  double excess = 0;
};

/// Each operator that could be widened, in the narrower and in the wider of the types that it may take.
struct Widths {
  Overrides narrower;
  Overrides wider;
};

Widths widths_of(const Candidate& start) {
  Config sixteen = start.config;
  sixteen.scheme.activations = TensorType::INT16;
  const Precisions as_asked = choose_precisions(start.model, start.config);
  const Precisions in_sixteen = choose_precisions(start.model, sixteen);
  Widths widths;
  for (const Place op : operator_places(start.model)) {
    const Precision& now = as_asked[op.subgraph][op.index];
    const bool takes_int16 =
        start.config.allow_int16 && now.scheme.activations == TensorType::INT8 &&
        in_sixteen[op.subgraph][op.index].scheme.activations == TensorType::INT16 &&
        can_widen_on(start.config.device, start.model.subgraphs[op.subgraph], start.model.op(op));
    if (now.reason == Precision::Reason::as_asked && (takes_int16 || start.config.allow_float)) {
      widths.narrower[op] = takes_int16 ? sixteen.scheme : float_scheme;
      widths.wider[op] = start.config.allow_float ? float_scheme : sixteen.scheme;
    }
  }
  return widths;
}

/// `choice` with these operators as `widths` has them, or back in 8 bits where it lacks them.
Overrides with(Overrides choice, std::span<const Place> operators, const Overrides& widths) {
  for (const Place op : operators) {
    choice.erase(op);
    if (widths.contains(op)) {
      choice[op] = widths.at(op);
    }
  }
  return choice;
}

class Search {
 public:
  Search(const Candidate& start, std::span<const std::set<Place>> blocks, std::span<const Samples> samples,
         const Budget& budget, const Workers& workers)
      : start_(start),
        blocks_(blocks),
        ranker_(start.model, samples, ranking_samples, budget, workers),
        decider_(start.model, samples, deciding_samples, budget, workers),
        widths_(widths_of(start)),
        costs_(start.model) {}

  Widened run() {
    if (widths_.wider.empty() || is_enough({})) {
      return {};
    }
    const Score at_best = score(decider_, widths_.wider);
    if (!at_best.passes) {
      return {.shortfall = shortfall_text(at_best)};
    }
    wants_room_ = at_best.has_room;
    if (!wants_room_ && is_enough({})) {
      return {};
    }
    if (widths_.narrower != widths_.wider && is_enough(widths_.narrower)) {
      widths_.wider = widths_.narrower;
    }
    std::vector<Stretch> chosen = shortest_prefix(ranked_stretches());
    Overrides choice = choice_of(chosen);
    std::ranges::stable_sort(chosen, std::greater{},
                             [&](const Stretch& stretch) { return price_of(stretch); });
    chosen.resize(std::min(chosen.size(), most_second_thoughts));
    choice = relaxed(std::move(choice), chosen, {});
    std::erase_if(chosen,
                  [&](const Stretch& stretch) { return !choice.contains(stretch.operators.front()); });
    choice = with_whole_blocks(relaxed(std::move(choice), chosen, widths_.narrower));
    return {.precisions = choice, .fixes = account_for(choice)};
  }

 private:
  Score score(const Judge& judge, const Overrides& choice) const {
    Candidate trial = start_;
    trial.config.overrides.insert(choice.begin(), choice.end());
    return judge.score(trial);
  }

  std::string shortfall_text(const Score& at_best) const {
    Candidate freed = start_;
    freed.config.overrides.insert(widths_.wider.begin(), widths_.wider.end());
    freed.config.input_types = {{"", TensorType::FLOAT32}};
    freed.config.output_types = freed.config.input_types;
    return fmt::format(
        "Even with every layer as wide as --allow permits, the worst output has {:.1f} dB on the tuning "
        "samples{}",
        at_best.worst_db,
        decider_.score(freed).passes ? ". The integer interface is the obstacle: --input-type float32 "
                                       "--output-type float32 brings the budget within reach"
                                     : "");
  }

  /// What is left of a block in 8 bits may hold on these samples, and still ruin the next.
  Overrides with_whole_blocks(Overrides choice) const {
    for (const std::set<Place>& block : blocks_) {
      const auto is_wide = [&](Place op) { return choice.contains(op); };
      const auto is_float = [&](Place op) { return is_wide(op) && choice.at(op) == float_scheme; };
      if (std::ranges::any_of(block, is_wide)) {
        const Overrides& widths = std::ranges::any_of(block, is_float) ? widths_.wider : widths_.narrower;
        std::ranges::copy_if(widths, std::inserter(choice, choice.end()),
                             [&](const auto& width) { return block.contains(width.first); });
      }
    }
    return choice;
  }

  bool is_enough(const Overrides& choice) const {
    const Score result = score(decider_, with_whole_blocks(choice));
    return wants_room_ ? result.has_room : result.passes;
  }

  /// Its share of the arithmetic and of the weights, and a little for each operator.
  double price_of(const Stretch& stretch) const {
    const Cost cost = costs_.of(stretch.operators);
    const Cost total = costs_.total();
    return (cost.arithmetic / std::max(total.arithmetic, 1.0)) +
           (cost.weights / std::max(total.weights, 1.0)) +
           (0.1 * static_cast<double>(stretch.operators.size()) / static_cast<double>(widths_.wider.size()));
  }

  /// Halves the noisiest stretch again and again, which finds a few culprits among hundreds in few trials.
  /// The result has those first that remove the most noise for their price.
  std::vector<Stretch> ranked_stretches() const {
    const double floor = score(ranker_, widths_.wider).excess;
    const auto measured = [&](std::span<const Place> operators) {
      const double excess = score(ranker_, with(widths_.wider, operators, {})).excess - floor;
      return Stretch{{operators.begin(), operators.end()}, excess > 0 ? excess : 0};
    };
    std::vector<Stretch> stretches{{.excess = 1}};
    for (const auto& [op, type] : widths_.wider) {
      stretches.front().operators.push_back(op);
    }
    const auto urgency = [](const Stretch& stretch) {
      return stretch.operators.size() > 1 ? stretch.excess : 0;
    };
    while (stretches.size() < most_stretches) {
      const auto noisiest = std::ranges::max_element(stretches, {}, urgency);
      if (urgency(*noisiest) < negligible_excess) {
        break;
      }
      const std::vector<Place> operators = noisiest->operators;
      *noisiest = measured(std::span(operators).first(operators.size() / 2));
      stretches.push_back(measured(std::span(operators).subspan(operators.size() / 2)));
    }
    std::ranges::stable_sort(stretches, std::greater{},
                             [&](const Stretch& stretch) { return stretch.excess / price_of(stretch); });
    return stretches;
  }

  Overrides choice_of(std::span<const Stretch> stretches) const {
    Overrides choice;
    for (const Stretch& stretch : stretches) {
      choice = with(std::move(choice), stretch.operators, widths_.wider);
    }
    return choice;
  }

  /// None of the stretches is too few, and all of them are enough.
  std::vector<Stretch> shortest_prefix(std::vector<Stretch> stretches) const {
    size_t too_few = 0;
    size_t enough = stretches.size();
    while (enough - too_few > 1) {
      const size_t middle = (too_few + enough) / 2;
      (is_enough(choice_of(std::span(stretches).first(middle))) ? enough : too_few) = middle;
    }
    stretches.resize(enough);
    return stretches;
  }

  /// Puts each stretch in turn in cheaper types, where the budget still holds.
  Overrides relaxed(Overrides choice, std::span<const Stretch> stretches, const Overrides& cheaper) const {
    for (const Stretch& stretch : stretches) {
      Overrides trial = with(choice, stretch.operators, cheaper);
      if (trial != choice && is_enough(trial)) {
        choice = std::move(trial);
      }
    }
    return choice;
  }

  /// A fix for each run of neighbouring operators in one type.
  std::vector<Fix> account_for(const Overrides& choice) const {
    std::vector<std::vector<Place>> runs;
    auto previous = widths_.wider.end();
    for (const auto& [op, type] : choice) {
      const auto here = widths_.wider.find(op);
      if (runs.empty() || std::next(previous) != here || choice.at(previous->first) != type) {
        runs.emplace_back();
      }
      runs.back().push_back(op);
      previous = here;
    }
    const double reached = score(ranker_, choice).worst_db;
    std::vector<Fix> fixes;
    fixes.reserve(runs.size());
    for (const std::vector<Place>& run : runs) {
      fixes.push_back(fix_for(run, choice.at(run.front()).activations,
                              reached - score(ranker_, with(choice, run, {})).worst_db));
    }
    return fixes;
  }

  Fix fix_for(const std::vector<Place>& run, TensorType type, double bought_db) const {
    const Model& model = start_.model;
    const auto describe = [&](Place op) {
      return fmt::format("the {} of '{}'", name_of(model.op(op)),
                         printable(layer_name(model.subgraphs[op.subgraph], model.op(op))));
    };
    const std::string layers = run.size() == 1 ? describe(run.front())
                                               : fmt::format("{} operators, from {} to {},", run.size(),
                                                             describe(run.front()), describe(run.back()));
    const Cost cost = costs_.of(run);
    // 16x8 keeps its weights in 8 bits.
    const auto more_bytes = static_cast<size_t>(type == TensorType::FLOAT32 ? 3 * cost.weights : 0);
    Fix fix{Fix::Kind::plan, "accuracy-loss",
            fmt::format("Kept {} in {} to meet the budget. That buys {:.1f} dB, for {:.2g}% of the "
                        "arithmetic and {} more of weights.",
                        layers, name_of(type), bought_db,
                        100 * cost.arithmetic / std::max(costs_.total().arithmetic, 1.0),
                        byte_count(more_bytes))};
    for (const Place op : run) {
      fix.operators.push_back(model.op(op).origin);
    }
    return fix;
  }

  const Candidate& start_;
  std::span<const std::set<Place>> blocks_;
  Judge ranker_;
  Judge decider_;
  Widths widths_;
  Costs costs_;
  bool wants_room_ = true;  // Unless even the widest choice leaves none.
};

}  // namespace

Widened widen(const Candidate& start, std::span<const std::set<Place>> blocks,
              std::span<const Samples> samples, const Budget& budget, const Workers& workers) {
  return Search(start, blocks, samples, budget, workers).run();
}

Overrides widest_precisions(const Candidate& start) {
  return widths_of(start).wider;
}

bool is_ruined(const Candidate& candidate, std::span<const Samples> samples, const Workers& workers) {
  constexpr double least_db = 6;
  return Judge(candidate.model, samples, ranking_samples, {}, workers).score(candidate).worst_db < least_db;
}

}  // namespace tqlint
