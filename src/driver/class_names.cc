#include "driver/class_names.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "dataset/class_names.h"

namespace tqlint {
namespace {

std::vector<std::string> names_for(const Settings& settings, const Subject& subject, const Entry& entry,
                                   size_t output) {
  for (const std::vector<Samples>* set : {&subject.calibration, &subject.evaluation}) {
    for (const Samples& samples : *set) {
      const Classes* classes = samples.data->classes();
      if (samples.entry.subgraph == entry.subgraph && samples.data->labelled_output() == output &&
          classes != nullptr && !classes->names.empty()) {
        return classes->names;
      }
    }
  }
  const std::vector<std::string>& given = settings.preprocessing.classes;
  return output_scoring(given.size(), subject.prepared, entry) == output
             ? given
             : declared_class_names(subject.prepared, entry.outputs[output].tensor);
}

}  // namespace

void check_classes(const Settings& settings, const Model& whole, const Model& kept) {
  const size_t count = settings.preprocessing.classes.size();
  std::vector<std::string> outputs;
  for (const Model* model : {&whole, &kept}) {
    outputs.clear();
    for (const Entry& entry : entries_of(*model)) {
      if (output_scoring(count, *model, entry)) {
        return;
      }
      for (const Port& port : entry.outputs) {
        outputs.push_back(fmt::format("'{}' is {}", port.name, to_string(model->tensor(port.tensor).shape)));
      }
    }
  }
  if (count > 0) {
    fail("--classes names {}, but no output has a score for each: {}. The names are {}",
         counted(count, "class", "classes"), listed_briefly(outputs),
         listed_briefly(settings.preprocessing.classes));
  }
}

std::vector<ClassNames> class_names(const Settings& settings, const Subject& subject) {
  std::vector<ClassNames> all;
  for (const Entry& entry : entries_of(subject.prepared)) {
    const std::vector<int>& tensors = subject.prepared.subgraphs[entry.subgraph].outputs;
    for (size_t output = 0; output < entry.outputs.size(); ++output) {
      if (std::vector<std::string> names = names_for(settings, subject, entry, output); !names.empty()) {
        const size_t position =
            std::ranges::find(tensors, entry.outputs[output].tensor.index) - tensors.begin();
        all.push_back({entry.subgraph, position, std::move(names)});
      }
    }
  }
  return all;
}

}  // namespace tqlint
