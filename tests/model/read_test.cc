#include "model/read.h"

#include <random>

#include <doctest/doctest.h>

#include "base/error.h"
#include "model/edit.h"
#include "model/write.h"
#include "sample.h"

namespace tqlint {

TEST_CASE("weights stay in the file, and everything knows its origin") {
  const Bytes file = write_model(sample_model());
  const Model model = read_model(file, "m.tflite");
  const Bytes& weights = model.tensor({0, 1}).data;
  CHECK(weights.data() > file.data());
  CHECK(weights.data() + weights.size() <= file.data() + file.size());
  CHECK(weights.as<float>()[1] == 2);
  CHECK(model.tensor({0, 2}).origin == Place{0, 2});
  CHECK(model.op({0, 1}).origin == Place{0, 1});
}

TEST_CASE("bytes at an odd address are read") {
  const Bytes padded = Bytes::of("." + std::string(write_model(sample_model()).text()));
  const Model model = read_model(padded.slice(1, padded.size() - 1), "m.tflite");
  CHECK(reinterpret_cast<uintptr_t>(model.tensor({0, 1}).data.data()) % alignof(float) == 0);
}

TEST_CASE("equal constants share a buffer, and surplus bytes are no part of one") {
  Model model = sample_model();
  add_tensor(model.subgraphs[0], {.shape = {1}, .data = Bytes::of(std::vector<float>{1, 2})});
  model = reread(model);
  CHECK(model.tensor({0, 4}).data.data() == model.tensor({0, 1}).data.data());
  CHECK(model.tensor({0, 4}).data.size() == sizeof(float));
}

TEST_CASE("operator codes past a byte, and past the schema, survive") {
  Model model = sample_model();
  model.subgraphs[0].operators[0].code = OpCode::GELU;
  model.subgraphs[0].operators[1].code = static_cast<OpCode>(300);
  model = reread(model);
  CHECK(model.op({0, 0}).code == OpCode::GELU);
  CHECK(name_of(model.op({0, 1})) == "OPERATOR_300");
}

TEST_CASE("a model that was read is validated, and the error names its file") {
  Model model = sample_model();
  model.signatures[0].subgraph = 1;
  CHECK_THROWS_WITH_AS(reread(model), "m.tflite: damaged: signature 'main' refers to subgraph 1 among only 1",
                       Error);
}

TEST_CASE("a file that is cut short is refused") {
  for (const size_t inline_limit : {0, 1 << 20}) {
    const Bytes file = write_model(sample_model(), inline_limit);
    const size_t weights = read_model(file, "m.tflite").tensor({0, 1}).data.data() - file.data();
    for (size_t size = 8; size < weights + 2 * sizeof(float); ++size) {
      CHECK_THROWS_WITH_AS(read_model(file.slice(0, size), "m.tflite"),
                           doctest::Contains("m.tflite: truncated"), Error);
    }
  }
}

TEST_CASE("a damaged file is refused, or else can be written and read again") {
  Model model = sample_model();
  model.subgraphs.emplace_back();
  model.subgraphs[0].operators.push_back(call_to(1));
  const std::string whole(write_model(model).text());
  std::mt19937 random(1);
  int accepted = 0;
  for (int attempt = 0; attempt < 5000; ++attempt) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      model = read_model(Bytes::of(damaged), "m.tflite");
    } catch (const Error&) {
      continue;
    }
    if (model.unknown_fields.empty()) {
      ++accepted;
      CHECK(write_model(reread(model)).text() == write_model(model).text());
    }
  }
  CHECK(accepted > 0);
}

}  // namespace tqlint
