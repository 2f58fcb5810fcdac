#include <doctest/doctest.h>

#include "support.h"

namespace tqlint::test {
namespace {

using Floats = std::vector<float>;

TEST_CASE("samples lie along the first axis") {
  const Scratch scratch;
  const auto data = open(model_with({{"in", {-1, 2}}}), request_for(scratch.save("x.npy", {3, 2})));
  REQUIRE(data->size() == 3);
  CHECK(floats(*data, 2) == Floats{4, 5});
  CHECK(data->sample(0)[0].shape == Shape{1, 2});
  CHECK(data->position(2).number == 2);
  CHECK(data->feeds()[0].stored_type == "float32");
}

TEST_CASE("mean and deviation apply by channel, first or last") {
  const Scratch scratch;
  const Preprocessing steps{.mean = {{"", {0, 1, 2}}}, .deviation = {{"", {2}}}};
  DataRequest request = request_for(scratch.save("last.npy", {1, 1, 2, 3}));
  request.preprocessing = steps;
  const auto last = open(model_with({{"in", {1, 1, 2, 3}}}), request);
  CHECK(floats(*last, 0) == Floats{0, 0, 0, 1.5, 1.5, 1.5});
  CHECK(last->feeds()[0].steps == std::vector<std::string>{"subtract 0, 1, 2", "divide by 2"});

  request.sources = {{"", scratch.save("first.npy", {1, 3, 1, 2})}};
  CHECK(floats(*open(model_with({{"in", {1, 3, 1, 2}}}), request), 0) == Floats{0, 0.5, 0.5, 1, 1, 1.5});

  request.sources = {{"", scratch.save("flat.npy", {1, 6})}};
  CHECK(has(error_of(model_with({{"in", {1, 6}}}), request), "does not have 3 channels"));
  request.preprocessing = {.deviation = {{"", {0}}}};
  CHECK(has(error_of(model_with({{"in", {1, 6}}}), request), "--std cannot be 0"));
}

TEST_CASE("data that does not fit is described, not thrown") {
  const Scratch scratch;
  const Model model = model_with({{"a", {1, 2}}, {"b", {1, 3}}});
  DataRequest request = request_for(scratch.save("b.npy", {4, 3}));
  const auto missing = open(model, request);
  CHECK_FALSE(missing->usable());
  CHECK(missing->feeds()[0].file.empty());
  CHECK(missing->feeds()[1].count == 4);

  request.sources.push_back({"a", scratch.save("a.npy", {5, 2})});
  const auto uneven = open(model, request);
  CHECK_FALSE(uneven->usable());
  CHECK(uneven->feeds()[0].fed_shape == Shape{1, 2});

  scratch.save("a.npy", {4, 7});
  CHECK(open(model, request)->feeds()[0].fed_shape == std::nullopt);
  CHECK(open(model, request)->feeds()[0].stored_shape == Shape{4, 7});

  scratch.save("a.npy", {4, 2});
  CHECK(open(model, request)->usable());
}

TEST_CASE("empty data fits and has no samples") {
  const Scratch scratch;
  for (const Shape& shape : {Shape{0, 2}, Shape{0}}) {
    const auto data = open(model_with({{"in", {1, 2}}}), request_for(scratch.save("x.npy", shape)));
    CHECK_FALSE(data->usable());
    CHECK(data->feeds()[0].count == 0);
    CHECK(data->feeds()[0].fed_shape == Shape{1, 2});
  }
}

TEST_CASE("an array that could feed either input is not guessed at") {
  const Scratch scratch;
  DataRequest request = request_for(scratch.save("x.npy", {4, 2}));
  CHECK(has(error_of(model_with({{"a", {1, 2}}, {"b", {1, 2}}}), request), "any of the inputs 'a' and 'b'"));
  request.sources.push_back({"", scratch.save("other.npy", {4, 2})});
  CHECK(has(error_of(model_with({{"a", {1, 2}}}), request), "to the same input"));
}

TEST_CASE("a fixed batch says what is left over") {
  const Scratch scratch;
  const auto data = open(model_with({{"in", {2, 2}}}), request_for(scratch.save("x.npy", {5, 2})));
  REQUIRE(data->size() == 2);
  CHECK(floats(*data, 1) == Floats{4, 5, 6, 7});
  CHECK(has(data->remarks().at(0), "1 sample is left over"));
}

TEST_CASE("an integer input keeps its type, is not scaled with the rest, and refuses other numbers") {
  const Scratch scratch;
  const Model model = model_with({{"ids", {1, 1}, TensorType::UINT8}, {"real", {1, 2}}});
  DataRequest request = request_for(scratch.save("real.npy", {2, 2}));
  request.sources.push_back({"ids", scratch.save("ids.npy", {2}, {7, 255})});
  request.preprocessing.deviation = {{"", {2}}};
  CHECK(open(model, request)->sample(1)[0].as<uint8_t>()[0] == 255);
  CHECK(floats(*open(model, request), 1, 1) == Floats{1, 1.5});
  for (const float misfit : {256.0F, -1.0F, 0.5F}) {
    scratch.save("ids.npy", {2}, {7, misfit});
    CHECK(has(error_of(model, request), fmt::format("ids.npy: sample 1 holds {}, which the uint8", misfit)));
  }
}

TEST_CASE("carried state needs no data, and keeps the samples in a run") {
  const Scratch scratch;
  DataRequest request = request_for(scratch.save("x.npy", {100, 1}));
  request.carried = {"state"};
  request.limit = 4;
  const auto data = open(model_with({{"state", {1, 1}}, {"in", {1, 1}}}), request);
  REQUIRE(data->size() == 4);
  CHECK(floats(*data, 3, 0) == Floats{0});
  CHECK(floats(*data, 3, 1) == Floats{3});
}

}  // namespace
}  // namespace tqlint::test
