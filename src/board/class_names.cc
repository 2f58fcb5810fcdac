#include "board/class_names.h"

#include <algorithm>

#include "dataset/class_names.h"

namespace tqlint {
namespace {

std::vector<std::string> names_for(const Model& model, const Entry& entry, size_t output,
                                   std::span<const Samples> data, const std::vector<std::string>& given) {
  for (const Samples& samples : data) {
    const Classes* classes = samples.data->classes();
    if (samples.entry.subgraph == entry.subgraph && samples.data->labelled_output() == output &&
        classes != nullptr && !classes->names.empty()) {
      return classes->names;
    }
  }
  return output_scoring(given.size(), model, entry) == output
             ? given
             : declared_class_names(model, entry.outputs[output].tensor);
}

}  // namespace

std::vector<ClassNames> class_names(const Model& model, std::span<const Samples> data,
                                    const std::vector<std::string>& given) {
  std::vector<ClassNames> all;
  for (const Entry& entry : entries_of(model)) {
    const std::vector<int>& tensors = model.subgraphs[entry.subgraph].outputs;
    for (size_t output = 0; output < entry.outputs.size(); ++output) {
      if (std::vector<std::string> names = names_for(model, entry, output, data, given); !names.empty()) {
        const size_t position =
            std::ranges::find(tensors, entry.outputs[output].tensor.index) - tensors.begin();
        all.push_back({entry.subgraph, position, std::move(names)});
      }
    }
  }
  return all;
}

}  // namespace tqlint
