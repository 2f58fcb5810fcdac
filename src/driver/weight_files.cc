#include "driver/weight_files.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "model/read.h"
#include "options/job_files.h"
#include "options/paths.h"

namespace tqlint {

void read_piped_models(std::span<Job> jobs) {
  for (Job& job : jobs) {
    for (ModelFile* model : {&job.model, &job.compared}) {
      if (std::error_code missing; !model->content && std::filesystem::is_fifo(model->path, missing)) {
        model->content = map_file(model->path);
      }
    }
  }
}

void check_spares_weights(std::span<const Job> jobs) {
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

}  // namespace tqlint
