#include "lint/trial_text.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "lint/context.h"

namespace tqlint {
namespace {

std::string percent(size_t part, size_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace

std::string flags_as_code(const std::vector<std::string>& flags) {
  constexpr size_t width = 84;
  std::string code;
  std::string line;
  for (const std::string& flag : flags) {
    if (!line.empty() && line.size() + flag.size() > width) {
      code += "\n " + std::exchange(line, "") + " \\";
    }
    line += " " + flag;
  }
  return code + "\n " + line;
}

std::string figure_of(const Quality& quality) {
  if (quality.is_share) {
    const std::string share = percent(quality.predictions.agreed, quality.predictions.count);
    return share + (quality.kind == OutputKind::detection ? " of the boxes" : " agreement");
  }
  constexpr double lossless_db = 100;
  if (quality.db < -lossless_db) {
    return fmt::format("under -{} dB", lossless_db);  // As when a logarithm is taken of zero.
  }
  return quality.db > lossless_db ? fmt::format("over {} dB", lossless_db)
                                  : fmt::format("{:.1f} dB", std::abs(quality.db) < 0.05 ? 0 : quality.db);
}

std::string output_text(const Prepared& stage, Place output) {
  const std::vector<Entry> entries = entries_of(stage.prepared);
  for (const Entry& entry : entries) {
    for (const Port& port : entry.outputs) {
      if (port.tensor == output) {
        return "output " + in_quotes(entries.size() > 1 ? entry.key + ":" + port.name : port.name);
      }
    }
  }
  return "the output";
}

void offer_remedy(const Measured& stage, std::string_view change, const Remedy& remedy, Finding& finding) {
  std::string text =
      fmt::format("{} raises {}{}{} from {} to {}", change, remedy.before.is_share ? "" : "the SQNR of ",
                  remedy.before.part.empty() ? "" : "the worst part of ", output_text(stage, remedy.output),
                  figure_of(remedy.before), figure_of(remedy.after));
  const Predictions& before = remedy.before.predictions;
  const Predictions& after = remedy.after.predictions;
  if (before.labelled > 0) {
    text += fmt::format(", and top-1 from {} to {}", percent(before.right(), before.labelled),
                        percent(after.right(), after.labelled));
  }
  text += ", on " + counted(sample_count(stage.profile->samples), "sample");
  if (remedy.flags.empty()) {
    finding.other_ways.push_back(text + ".");
    return;
  }
  std::vector<std::string> typed(remedy.flags.size());
  std::ranges::transform(remedy.flags, typed.begin(), flag_text);
  finding.other_ways.push_back(text + ":" + flags_as_code(typed));
  finding.advised.push_back(remedy.flags);
}

}  // namespace tqlint
