#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/array.h"
#include "dataset/dataset.h"
#include "dataset/labels.h"

namespace tqlint {

/// What a reader knows about its data before any row is read.
struct SourceFacts {
  std::string file;
  std::string array;
  Shape stored_shape;
  std::string stored_type;
  Shape shape;  ///< Of what `read` gives, with the number of rows in front.
  std::vector<std::string> steps;
  std::vector<std::string> columns;
  std::vector<std::string> remarks;
  std::optional<Labels> labels;
  std::vector<size_t> recording_starts;  ///< In rows. Empty if all rows are one recording.
  size_t sample_rate = 0;                ///< Of audio, in Hz.
  bool images = false;                   ///< Whether rows are decoded pixels, 0..255.
  bool table = false;
  bool windows = false;  ///< Whether rows are windows over a table or a recording.
};

/// One input's data, as rows of one shape: a row is usually a sample. Any thread may read any row.
class Source {
 public:
  explicit Source(SourceFacts facts) : facts_(std::move(facts)) {}
  Source(const Source&) = delete;
  Source(Source&&) = delete;
  Source& operator=(const Source&) = delete;
  Source& operator=(Source&&) = delete;
  virtual ~Source() = default;

  const SourceFacts& facts() const { return facts_; }

  /// Throws Error, naming the file.
  virtual Elements read(size_t row) const = 0;

  virtual Dataset::Position position(size_t row) const { return {row, facts_.file}; }

 private:
  SourceFacts facts_;
};

using SharedSource = std::shared_ptr<const Source>;

/// `rows` as a dimension. Throws Error, naming `path`, if there are too many.
int row_count(size_t rows, const std::string& path);

/// The rows of an array: from a file, from memory (`Storage(Bytes)`), or from a generator through a `Spool`.
/// The array gives `facts` its shape, and its stored shape and type where those are empty.
SharedSource array_source(Array array, SourceFacts facts);

/// A dataset from a source for each input of `entry`, null where there is none. `request.sources` is unused.
std::unique_ptr<Dataset> assemble_dataset(const Model& model, const Entry& entry, const DataRequest& request,
                                          const std::vector<SharedSource>& sources,
                                          std::vector<std::string> remarks = {});

}  // namespace tqlint
