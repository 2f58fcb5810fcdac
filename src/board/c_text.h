#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/entry.h"

namespace tqlint {

// Writing source that C99 and C++11 read alike. A user's name enters it only through these and `c_string`.

/// What the extension of a file's name asks for.
enum class CFile { none, header, source };

CFile c_file_of(const std::string& path);

/// Whether the first line of a C file says that tqlint wrote it.
bool is_own_c_file(std::string_view text);

/// What every name in the file starts with: its stem, as an identifier in small letters.
std::string c_prefix_of(const std::string& path);

std::string uppercase(std::string text);

/// With the same bits, once compiled. One that is not finite needs <math.h>.
std::string c_float(float value);

/// "int8_t". Empty for a type that C has no name for.
std::string_view c_type_of(TensorType type);

/// A port with the identifier that stands for it.
struct LabelledPort {
  Port port;
  std::string label;    ///< "input" if the model has only one, else "input_NAME". No two are alike.
  size_t position = 0;  ///< Among its entry's inputs or outputs.
};

/// The inputs or outputs of all entries, in order.
std::vector<LabelledPort> labelled_ports(const Model& model, Side side);

}  // namespace tqlint
