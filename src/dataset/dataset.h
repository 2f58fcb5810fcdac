#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/classes.h"
#include "dataset/normalization.h"
#include "dataset/request.h"
#include "model/entry.h"
#include "model/value.h"

namespace tqlint {

/// How one input of the model gets its samples.
struct Feed {
  Port port;
  std::string file;                ///< As the user gave it. Empty if nothing was given for this input.
  std::string array;               ///< The array's name within an archive, if it has one.
  Shape stored_shape;              ///< Of the source as saved, the sample axis included.
  std::string stored_type;         ///< "uint8", "float64".
  size_t count = 0;                ///< Samples that the source holds.
  std::optional<Shape> fed_shape;  ///< Of one sample as the model gets it. Nothing if the data does not fit.
  std::vector<std::string> steps;  ///< The preprocessing, in the order applied.
  Normalization normalization;     ///< The last of the steps, as numbers.
  std::vector<std::string> columns;  ///< A table's name for each value of a row, where it has a header.
  bool images = false;     ///< Whether the samples were decoded from image files, as pixels of 0..255.
  bool table = false;      ///< Whether they were read from the cells of a table.
  bool windows = false;    ///< Whether they are windows over the rows of a table or over a recording.
  bool carried = false;    ///< State that the caller feeds back. It has no file, and its samples are zeros.
  bool computed = false;   ///< From the data, by the head before an extracted subgraph.
  size_t sample_rate = 0;  ///< Of sound as it is fed, in Hz. Else 0.
};

/// The samples for one entry of a model, read on demand. Any thread may read any sample.
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// One for each input, in the entry's order.
  virtual const std::vector<Feed>& feeds() const = 0;

  /// Whether every input has data that fits it, as much as the others and more than none. If not, size is 0.
  virtual bool usable() const = 0;

  virtual size_t size() const = 0;

  /// A value for each input: float32 real numbers for a float or quantized input, else the input's own type.
  virtual std::vector<Value> sample(size_t index) const = 0;

  /// The sample's class, where the data has labels that fit an output of the model.
  virtual std::optional<int> label(size_t index) const = 0;

  /// The position, among the entry's outputs, of the one that the labels are for.
  virtual std::optional<size_t> labelled_output() const { return std::nullopt; }

  /// What the labels stand for. Null if there are none.
  virtual const Classes* classes() const { return nullptr; }

  /// The first sample of each recording, rising from 0. Within a recording, samples are in order of time.
  virtual std::vector<size_t> recording_starts() const { return {0}; }

  /// Where the user finds the sample: its number in the source, and its file.
  struct Position {
    size_t number = 0;
    std::string file;
  };
  virtual Position position(size_t index) const = 0;

  /// What the report must say about the reading, such as files that were skipped.
  virtual std::vector<std::string> remarks() const = 0;
};

/// Binds the request's sources to the inputs of `entry`. Data that is readable but does not fit gives a
/// dataset that is not usable, for the rules to explain; data that cannot be read throws Error.
std::unique_ptr<Dataset> open_dataset(const Model& model, const Entry& entry, const DataRequest& request);

}  // namespace tqlint
