#include "model/read.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/unpack.h"
#include "schema/container_generated.h"

namespace tqlint {

Model read_model(const Bytes& file, const std::string& path) {
  try {
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()),
                                   std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
    if (file.size() < 8 || !schema::VerifyModelBuffer(verifier)) {
      fail("not a .tflite model, or a truncated or damaged one");
    }
    Model model = unpack(file, path);
    for (const Place place : tensor_places(model)) {
      model.tensor(place).origin = place;
    }
    for (const Place place : operator_places(model)) {
      model.subgraphs[place.subgraph].operators[place.index].origin = place;
    }
    return model;
  } catch (const Error& error) {
    fail("{}: {}", printable(path), error.what());
  }
}

}  // namespace tqlint
