#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "dataset/fit.h"
#include "dataset/listing.h"
#include "dataset/npy.h"
#include "dataset/readers.h"

namespace tqlint {
namespace {

constexpr size_t most_files_open = 16;
constexpr size_t most_file_remarks = 3;

/// A file in a folder is one sample, unless it is plainly a stack of them.
Array as_rows(Array array, const Shape& wanted) {
  const Shape single = single_of(wanted);
  const bool is_stack = !match(array.shape, single) && match(std::span(array.shape).subspan(1), single);
  if (!is_stack) {
    array.shape.insert(array.shape.begin(), 1);
  }
  return array;
}

SharedSource open_member(const std::string& path, SampleFormat format, const Destination& destination) {
  const Storage file = open_storage(path);
  if (format == SampleFormat::npy) {
    return array_source(as_rows(read_npy(file, path), destination.shape), {.file = path});
  }
  SharedSource source = open_file(file, path, destination);
  const int rows = source->facts().shape.front();
  // Otherwise a file of float64 would pass for two samples of float32.
  if (format == SampleFormat::raw && rows != 1) {
    fail(
        "{}: a raw file in a folder is one {} sample, but this has the size of {}; save other types with "
        "np.save",
        path, source->facts().stored_type, rows);
  }
  return source;
}

class FolderSource final : public Source {
 public:
  FolderSource(Listing listing, std::vector<size_t> first_rows, Destination destination, SourceFacts facts)
      : Source(std::move(facts)),
        format_(listing.format),
        paths_(std::move(listing.paths)),
        first_rows_(std::move(first_rows)),
        destination_(std::move(destination)) {}

  Elements read(size_t row) const override {
    const size_t file = file_of(row);
    const SharedSource source = member(file);
    const Shape& shape = source->facts().shape;
    if (row - first_rows_[file] >= static_cast<size_t>(shape.front()) ||
        row_of(shape) != row_of(facts().shape)) {
      fail("{}: the file changed while it was being read", paths_[file]);
    }
    return source->read(row - first_rows_[file]);
  }

  Dataset::Position position(size_t row) const override { return {row, paths_[file_of(row)]}; }

  /// The shape of a row, without the axes that do not affect its layout.
  static Shape row_of(const Shape& shape) { return squeezed(std::span(shape).subspan(1)); }

 private:
  size_t file_of(size_t row) const {
    return std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
  }

  /// Recent files stay open, so that a long recording is not parsed again for each of its windows.
  SharedSource member(size_t file) const {
    Slot& slot = slots_.at(file % slots_.size());
    const std::scoped_lock lock(slot.mutex);
    if (!slot.source || slot.file != file) {
      slot.source = open_member(paths_[file], format_, destination_);
      slot.file = file;
    }
    return slot.source;
  }

  struct Slot {
    std::mutex mutex;
    size_t file = 0;
    SharedSource source;
  };

  SampleFormat format_;
  std::vector<std::string> paths_;
  std::vector<size_t> first_rows_;
  Destination destination_;
  mutable std::array<Slot, most_files_open> slots_;
};

void check_alike(const SourceFacts& first, const SourceFacts& other) {
  if (FolderSource::row_of(first.shape) != FolderSource::row_of(other.shape)) {
    fail("{}: its samples have shape {}, but those of {} have {}; all must have one shape", other.file,
         to_string(std::span(other.shape).subspan(1)), first.file,
         to_string(std::span(first.shape).subspan(1)));
  }
  check_sample_rate(other, first.sample_rate, first.file);
}

/// Adds the steps that only some files need, each after the one that it follows there.
void merge_steps(std::vector<std::string>& all, const std::vector<std::string>& steps) {
  auto next = all.begin();
  for (const std::string& step : steps) {
    const auto found = std::ranges::find(all, step);
    next = (found != all.end() ? found : all.insert(next, step)) + 1;
  }
}

/// Files of one sample each are the steps of a recording, and each subfolder holds another.
std::vector<size_t> subfolder_starts(const std::vector<std::string>& paths) {
  std::vector<size_t> starts;
  std::filesystem::path previous;
  for (size_t file = 0; file < paths.size(); ++file) {
    const std::filesystem::path folder = std::filesystem::path(paths[file]).parent_path();
    if (folder != std::exchange(previous, folder)) {
      starts.push_back(file);
    }
  }
  return starts;
}

/// Gathers what the folder's files say about themselves into the facts of the whole.
class FolderFacts {
 public:
  explicit FolderFacts(const Listing& listing) : listing_(listing) {}

  void add(const SourceFacts& file) {
    if (first_rows_.empty()) {
      first_ = file;
    }
    check_alike(first_, file);
    merge_steps(steps_, file.steps);
    for (const std::string& step : file.steps) {
      ++files_with_step_[step];
    }
    if (!file.remarks.empty() && ++files_with_remarks_ <= most_file_remarks) {
      std::ranges::copy(file.remarks, std::back_inserter(remarks_));
    }
    if (file.labels) {
      label_cells_.add(*file.labels);
    } else if (listing_.labels) {
      classes_.insert(classes_.end(), file.shape.front(), listing_.labels->classes[first_rows_.size()]);
    }
    first_rows_.push_back(rows_);
    rows_ += file.shape.front();
    has_one_row_each_ = has_one_row_each_ && file.shape.front() == 1;
  }

  const std::vector<size_t>& first_rows() const { return first_rows_; }

  SourceFacts facts(const std::string& path) const {
    SourceFacts facts{.file = path,
                      .stored_type = first_.stored_type,
                      .shape = first_.shape,
                      .steps = steps_,
                      .remarks = listing_.remarks,
                      .labels = listing_.labels,
                      .sample_rate = first_.sample_rate,
                      .table = first_.table,
                      .windows = first_.windows};
    for (std::string& step : facts.steps) {
      if (const size_t files = files_with_step_.at(step); files < first_rows_.size()) {
        step += fmt::format(" ({})", counted(files, "file"));
      }
    }
    facts.shape.front() = row_count(rows_, path);
    facts.stored_shape = facts.shape;
    const bool are_steps = has_one_row_each_ && listing_.format != SampleFormat::sound;
    facts.recording_starts = are_steps ? subfolder_starts(listing_.paths) : first_rows_;
    std::ranges::copy(remarks_, std::back_inserter(facts.remarks));
    if (files_with_remarks_ > most_file_remarks) {
      facts.remarks.push_back(fmt::format("{}: the like holds for {}", path,
                                          counted(files_with_remarks_ - most_file_remarks, "more file")));
    }
    if (first_.labels) {
      facts.labels = label_cells_.labels(first_.labels->origin);
    } else if (facts.labels) {
      facts.labels->classes = classes_;
    }
    return facts;
  }

 private:
  const Listing& listing_;
  SourceFacts first_;
  std::vector<std::string> steps_;
  std::map<std::string, size_t> files_with_step_;
  std::vector<std::string> remarks_;
  size_t files_with_remarks_ = 0;
  LabelCollector label_cells_;
  std::vector<int> classes_;
  std::vector<size_t> first_rows_;
  size_t rows_ = 0;
  bool has_one_row_each_ = true;
};

}  // namespace

SharedSource open_folder(const std::string& path, const Destination& destination) {
  Listing listing = list_folder(path);
  SourceFacts listed{.file = path, .remarks = listing.remarks, .labels = listing.labels};
  if (listing.paths.empty()) {
    return array_source({stored_float32, {0}}, std::move(listed));
  }
  if (listing.format == SampleFormat::image) {
    listed.recording_starts = subfolder_starts(listing.paths);
    return open_images(std::move(listing.paths), std::move(listed), destination);
  }
  FolderFacts gathered(listing);
  Destination agreed = destination;
  for (const std::string& file : listing.paths) {
    const SharedSource member = open_member(file, listing.format, agreed);
    if (agreed.columns.empty() && !member->facts().columns.empty()) {
      agreed.columns = member->facts().columns;
      agreed.columns_from = file;
    }
    gathered.add(member->facts());
  }
  SourceFacts facts = gathered.facts(path);
  facts.columns = agreed.columns;
  return std::make_shared<FolderSource>(std::move(listing), gathered.first_rows(), std::move(agreed),
                                        std::move(facts));
}

}  // namespace tqlint
