#include <filesystem>

#include <doctest/doctest.h>

#include "base/text.h"
#include "dataset/subset.h"
#include "dataset/views.h"
#include "support.h"

namespace tqlint::test {
namespace {

using Floats = std::vector<float>;
using Starts = std::vector<size_t>;

const Model& pairs() {
  static const Model model = model_with({{"in", {1, 2}}});
  return model;
}

TEST_CASE("files are read in counting order, and strays are counted") {
  const Scratch folder;
  folder.save("frame 10.npy", {2}, {5, 6});
  folder.save("frame 2.NPY", {2, 2}, {1, 2, 3, 4});
  folder.write("._frame 2.npy", "resource fork");
  folder.write("notes.csv", "who,when");
  std::filesystem::create_directory_symlink(folder.path(), folder.path() + "/loop");
  const auto data = open(pairs(), request_for(folder.path()));
  REQUIRE(data->size() == 3);
  CHECK(floats(*data, 1) == Floats{3, 4});
  CHECK(floats(*data, 2) == Floats{5, 6});
  CHECK(data->position(2).file.ends_with("frame 10.npy"));
  CHECK(has(data->remarks().at(0), "skipped 3 files"));
}

TEST_CASE("subfolders give labels in Keras's order, if their count fits an output") {
  const Scratch folder;
  for (const std::string name : {"9", "10", "Cat"}) {
    folder.save(name + "/x.npy", {2});
  }
  const auto data = open(pairs(), request_for(folder.path()));
  CHECK(data->position(0).file.ends_with("9/x.npy"));
  CHECK(data->label(0) == 1);
  CHECK(data->label(1) == 0);
  CHECK(data->labelled_output() == 0);

  const auto unfit = open(model_with({{"in", {1, 2}}}, {{1, 4}}), request_for(folder.path()));
  CHECK_FALSE(unfit->label(0));
  CHECK(has(listed(unfit->remarks()), "no output has a score for each of 3 classes"));
}

TEST_CASE("label columns of several tables name one set of classes") {
  const Scratch folder;
  folder.write("monday.csv", "a,b,label\n1,2,walk\n3,4,run\n");
  folder.write("tuesday.csv", "a,b,label\n5,6,sit\n");
  const auto data = open(pairs(), request_for(folder.path()));
  CHECK(floats(*data, 2) == Floats{5, 6});
  CHECK(data->label(0) == 2);
  CHECK(data->label(2) == 1);
}

TEST_CASE("the columns of several tables go by name") {
  const Scratch folder;
  folder.write("1.csv", "Acc X,Größe\n1,2\n");
  folder.write("2.csv", "GRO\u0308SSE,battery,acc_x\n4,99,3\n");
  folder.write("3.csv", "5,6\n");
  DataRequest request = request_for(folder.path());
  const auto data = open(pairs(), request);
  CHECK(floats(*data, 1) == Floats{3, 4});
  CHECK(floats(*data, 2) == Floats{5, 6});
  CHECK(has(listed(data->remarks()), "'battery'"));
  CHECK(has(listed(data->remarks()), "3.csv: it has no header"));

  folder.write("3.csv", "acc x,weight\n5,6\n");
  CHECK(has(error_of(pairs(), request), "3.csv: there is no column 'Größe'"));
  request.preprocessing.columns = {"1..2"};
  CHECK(floats(*open(pairs(), request), 2) == Floats{5, 6});
}

TEST_CASE("a folder of unlike files is refused by name") {
  const Scratch folder;
  folder.save("a.npy", {2});
  folder.save("b.npy", {3});
  CHECK(has(error_of(pairs(), request_for(folder.path())), "b.npy: its samples have shape [3]"));
  folder.write("c.bin", "12345678");
  CHECK(has(error_of(pairs(), request_for(folder.path())), "several kinds"));
}

TEST_CASE("a raw file must have the size of its samples") {
  const Scratch folder;
  const std::string file = folder.write("a.bin", Bytes::of(Floats{1, 2, 3, 4}).text());
  CHECK(floats(*open(pairs(), request_for(file)), 1) == Floats{3, 4});
  CHECK(has(error_of(pairs(), request_for(folder.path())), "has the size of 2"));
  folder.write("a.bin", "123");
  CHECK(has(error_of(pairs(), request_for(file)), "float32 [1,2], which takes 8 bytes"));
}

TEST_CASE("a file of several samples is a recording, and a subset with state keeps its runs") {
  const Scratch folder;
  folder.save("a.npy", {3, 2});
  folder.save("b.npy", {0, 2});
  folder.save("c.npy", {2, 2});
  folder.save("d.npy", {5, 2});
  DataRequest request = request_for(folder.path());
  const std::shared_ptr<const Dataset> plain = open(pairs(), request);
  CHECK(plain->recording_starts() == Starts{0, 3, 5});
  CHECK(spread_subset(plain, 2)->recording_starts() == Starts{0, 1});

  const Model model = model_with({{"in", {1, 2}}, {"state", {1, 4}}});
  request.carried = {"state"};
  const auto run = spread_subset(open(model, request), 5);
  CHECK(run->recording_starts() == Starts{0, 3});
  CHECK(floats(*run, 4) == Floats{2, 3});
  request.limit = 3;
  CHECK(open(model, request)->recording_starts() == Starts{0});
}

TEST_CASE("files of one sample each are a recording for each subfolder") {
  const Scratch folder;
  for (const std::string name : {"monday/1", "monday/2", "tuesday/1", "tuesday/2"}) {
    folder.save(name + ".npy", {2});
  }
  CHECK(open(pairs(), request_for(folder.path()))->recording_starts() == Starts{0, 2});
  CHECK(open(pairs(), request_for(folder.path() + "/monday"))->recording_starts() == Starts{0});
}

TEST_CASE("an empty folder is empty data") {
  const Scratch folder;
  const auto data = open(pairs(), request_for(folder.path()));
  CHECK(data->feeds()[0].count == 0);
  CHECK(data->feeds()[0].fed_shape);
}

TEST_CASE("a dataset can be seen under another normalization") {
  const Scratch folder;
  DataRequest request = request_for(folder.save("x.npy", {4, 3}));
  request.preprocessing = {.mean = {{"", {1}}}, .deviation = {{"", {4}}}};
  const auto data = open(model_with({{"in", {1, 3}}}), request);
  const auto other = renormalized(*data, 0, {.deviation = {2}, .to_bgr = true}, 2);
  CHECK(other->size() == 2);
  CHECK(floats(*other, 0) == Floats{1, 0.5, 0});
  CHECK(other->feeds()[0].steps == std::vector<std::string>{"reorder RGB to BGR", "divide by 2"});
}

}  // namespace
}  // namespace tqlint::test
