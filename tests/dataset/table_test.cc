#include <algorithm>

#include <doctest/doctest.h>

#include "base/text.h"
#include "dataset/table/numbers.h"
#include "support.h"

namespace tqlint::test {
namespace {

using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

class Table {
 public:
  Table(std::string_view text, const Shape& input, Preprocessing preprocessing = {})
      : model_(model_with({{"in", input}})), request_(request_for(scratch_.write("t.csv", text))) {
    request_.preprocessing = std::move(preprocessing);
  }

  std::unique_ptr<Dataset> data() const { return open(model_, request_); }
  std::string error() const { return error_of(model_, request_); }
  std::string remarks() const { return listed(data()->remarks()); }

  /// Of all the samples.
  Floats values() const {
    const auto dataset = data();
    Floats all;
    for (size_t i = 0; i < dataset->size(); ++i) {
      std::ranges::copy(floats(*dataset, i), std::back_inserter(all));
    }
    return all;
  }

 private:
  Scratch scratch_;
  Model model_;
  DataRequest request_;
};

TEST_CASE("a table reads the same however it was saved") {
  using namespace std::string_view_literals;
  const std::vector<std::string_view> spellings{
      "1.5,-2\n3,4000.25\n",
      "1.5,-2\r3,4000.25",
      "a,b\r\n\r\n1.5,-2\r\n,\r\n3,4000.25\r\n",
      "\uFEFF1,5;-2\n3;4.000,25\n",
      "sep=;\na;b\n1,5;-2\n3;4 000,25\n",
      "Export of 3 May, 2024\nRate,100\n\na,b\ns,m/s\n1.5,-2\n3,4000.25\n",
      "\"a\nlong, name\",\"b \"\"x\"\"\"\n\"1.5\",\"-2\"\n\"3\",\"4,000.25\"\n",
      "a\tb\t\n+1.5\t\u22122\t\n3\t4.00025E+03\t\n",
      "# a b\n1.5e+00  -2\n# paused\n  3 4000.25\n",
      ",0,1\n0,1.5,-2\n1,3,4000.25\n",
      "0,1\n1.5,-2\n3,4000.25\n",
      "time,a,b,note\n2024-05-03 10:00,1.5,-2\n2024-05-03 10:01,3,4000.25,odd\n",
      "day,a,b\nMon,1.5,-2\nTue,3,4000.25\nTotal,4.5,3998.25\n",
      "1.5,\n-2,\n3,\n4000.25,\n",
      "a,b\n1.5,-2\na,b\n3,4000.25\n",
      "\377\3761\0.\0005\0\t\0-\0002\0\n\0003\0\t\0004\0000\0000\0000\0.\0002\0005\0"sv,
  };
  for (const std::string_view text : spellings) {
    CAPTURE(printable(text));
    CHECK(Table(text, {1, 2}).values() == Floats{1.5, -2, 3, 4000.25});
  }
}

TEST_CASE("groups of thousands must be sound") {
  CHECK(parse_number("1,234,567.5", '.') == 1234567.5);
  CHECK(parse_number("1'234", '.') == 1234);
  CHECK(parse_number("TRUE", ',') == 1);
  for (const char* cell : {"12,34", "0,123", "1234,567", "1.5.2", "12%", "", "-", "1e", "+-1", "0x10"}) {
    CAPTURE(cell);
    CHECK_FALSE(parse_number(cell, '.'));
  }
}

TEST_CASE("a bad cell is named with its line, even in the first row") {
  CHECK(has(Table("a,b\n1,2\n\n3,oops\n5,6\n", {1, 2}).error(),
            "t.csv, line 4, column 'b': 'oops' is not a number"));
  CHECK(has(Table("oops,2\n3,4\n5,6\n", {1, 2}).error(), "line 1, column 1: 'oops'"));
  CHECK(has(Table("1,2\n3,\n5,6\n", {1, 2}).error(), "line 2, column 2: the cell is empty"));
  CHECK(has(Table("1,2\n#N/A,4\n5,6\n", {1, 2}).error(), "line 2, column 1: '#N/A'"));
  CHECK(has(Table("1,2\n3,4,5\n5,6\n", {1, 2}).error(), "line 2: the row has 3 cells"));
  CHECK(has(Table("1,2\n3,4\n5,\"6\n", {1, 2}).error(), "line 3: a quotation mark is never closed"));
  CHECK(has(Table("a,b\n1,2%\n3,4%\n", {1, 2}).error(), "line 2, column 'b': '2%'"));
  CHECK(has(Table("1,5;2\n3.5;4\n", {1, 2}).error(), "'3.5' is not a number with a decimal comma"));
}

TEST_CASE("a decimal mark is taken from a cell that settles it, and not guessed") {
  CHECK(has(Table("1,234\t2\n3\t4\n", {1, 2}).error(), "line 1: '1,234' may have three decimals"));
  CHECK(has(Table("999\t2\n1.234\t4\n", {1, 2}).error(), "line 2: '1.234' may have three decimals"));
  CHECK(Table("1.125\t2\n3.250\t4\n", {1, 2}).values() == Floats{1.125, 2, 3.25, 4});
  CHECK(Table("1,250\t2\n3,5\t4\n", {1, 2}).values() == Floats{1.25, 2, 3.5, 4});
  CHECK(Table("1,250\t2\n3.5\t4\n", {1, 2}).values() == Floats{1250, 2, 3.5, 4});
}

TEST_CASE("columns are chosen by name, number or range") {
  constexpr std::string_view text = "t,x,y,z\n10,1,2,3\n";
  CHECK(Table(text, {1, 2}, {.columns = {"z", "X"}}).values() == Floats{3, 1});
  CHECK(Table(text, {1, 3}, {.columns = {"2..z"}}).data()->feeds()[0].columns == Strings{"x", "y", "z"});
  CHECK(has(Table(text, {1, 1}, {.columns = {"speed"}}).error(), "no column 'speed', only t, x, y and z"));
  CHECK_FALSE(Table(text, {1, 2}).data()->usable());
  CHECK(has(Table(text, {1, 2}).remarks(), "--columns"));
}

TEST_CASE("a column of time or row numbers is no feature") {
  for (const std::string name :
       {"timestamp", "Time (s)", "t", "seconds_elapsed", "timeStamp", "Sample No.", ""}) {
    CAPTURE(name);
    const std::string text = name + ",x,y\n10,5,2\n20,3,4\n";
    CHECK(Table(text, {1, 2}).values() == Floats{5, 2, 3, 4});
    CHECK(has(Table(text, {1, 2}).remarks(), "left out 1 column of time or row numbers"));
    CHECK(has(Table(text, {1, 3}).error(), name.empty() ? "the column 1 holds" : name));
    CHECK(has(Table(text, {1, 3}).error(), "--columns"));
    CHECK(Table(text, {1, 3}, {.columns = {"1..3"}}).values() == Floats{10, 5, 2, 20, 3, 4});
  }
  CHECK(Table("x,y,id\n5,2,7\n3,4,1\n", {1, 2}).values() == Floats{5, 2, 3, 4});
  CHECK(has(Table("time,x,y\n1,5,2%\n2,3,4%\n", {1, 2}).error(), "'2%' is not a number"));
  CHECK(has(Table("time,x\n1,5\n2,3\n", {1, 2}).error(), "'time' holds the time"));
}

TEST_CASE("a feature may rise, or have time in its name") {
  CHECK(Table("reaction time,x\n3,5\n1,2\n", {1, 2}).values() == Floats{3, 5, 1, 2});
  CHECK(Table("sample 1,sample 2\n1,2\n3,4\n", {1, 2}).values() == Floats{1, 2, 3, 4});
  std::string sorted;
  for (int row = 0; row < 30; ++row) {
    sorted += std::to_string(10 * row * row) + ",5,2\n";
  }
  CHECK(floats(*Table(sorted, {1, 3}).data(), 1) == Floats{10, 5, 2});
  CHECK(floats(*Table(sorted, {1, 2}).data(), 1) == Floats{5, 2});
}

TEST_CASE("a first column that rises evenly is a clock under any name") {
  for (std::string log : {"", "Zeit,x,y\n"}) {
    for (int row = 0; row < 30; ++row) {
      log += std::to_string((10 * row) + (row % 2)) + ",5,2\n";
    }
    CHECK(has(Table(log, {1, 3}).error(), "holds the time or row numbers"));
    CHECK(floats(*Table(log, {1, 2}).data(), 1) == Floats{5, 2});
    CHECK(floats(*Table(log, {1, 3}, {.columns = {"1..3"}}).data(), 1) == Floats{11, 5, 2});
  }
}

TEST_CASE("a label column holds numbers or names") {
  CHECK(Table("a,label,b\n1,2,3\n", {1, 2}).data()->label(0) == 2);
  CHECK(Table("a,class,b\n1,2,3\n", {1, 3}).values() == Floats{1, 2, 3});
  const Table named("1,2,walk\n3,4,run\n5,6,sit\n", {1, 2}, {.label = "3"});
  CHECK(named.data()->label(0) == 2);
  CHECK(has(named.remarks(), "run, sit and walk"));
  const Table typed("1,2,walk\n3,4,run\n5,6,sit\n7,8,Walk\n9,0,walk\n", {1, 2}, {.label = "3"});
  CHECK(typed.data()->label(3) == 2);
  CHECK(Table("1,2,a\n3,4,A\n5,6,b\n", {1, 2}, {.label = "3"}).data()->label(0) == 1);
  const Table regression("a,b,target\n1,2,0.5\n", {1, 2});
  CHECK(regression.values() == Floats{1, 2});
  CHECK_FALSE(regression.data()->label(0));
}

TEST_CASE("a recording is cut into windows") {
  constexpr std::string_view text = "x,y,label\n1,2,0\n3,4,1\n5,6,1\n7,8,2\n";
  const Table adjoining(text, {1, 3, 2});
  CHECK(adjoining.values() == Floats{1, 2, 3, 4, 5, 6});
  CHECK(adjoining.data()->label(0) == 1);
  CHECK(has(adjoining.remarks(), "left out the last 1 row"));
  CHECK(Table(text, {1, -1, 2}, {.window = WindowSize{3, 1}}).values() ==
        Floats{1, 2, 3, 4, 5, 6, 3, 4, 5, 6, 7, 8});
  CHECK(Table(text, {1, 2, 4}).values() == Floats{1, 3, 5, 7, 2, 4, 6, 8});
  CHECK(Table(text, {1, 4}, {.window = WindowSize{2, 2}}).data()->size() == 2);
  CHECK_FALSE(Table(text, {1, 3, 2}, {.window = WindowSize{2, 2}}).data()->usable());
}

}  // namespace
}  // namespace tqlint::test
