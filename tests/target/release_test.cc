#include "target/release.h"

#include <doctest/doctest.h>

namespace tqlint {

TEST_CASE("a release is read with or without its patch number") {
  CHECK(parse_release("2.19") == Release{2, 19});
  CHECK(parse_release("1.13.1") == Release{1, 13});
  CHECK(to_string(Release{2, 0}) == "2.0");
}

TEST_CASE("other text is no release") {
  for (const std::string_view text : {"", "2", "2.", ".19", "2.19.", "2.19.1.0", "2.x", "v2.19", "2.19 ",
                                      "-2.19", "2.-0", "2.99999999999"}) {
    CHECK_MESSAGE(!parse_release(text), std::string(text));
  }
}

TEST_CASE("releases are ordered as numbers") {
  CHECK(Release{2, 9} < Release{2, 10});
  CHECK(Release{1, 15} < Release{2, 0});
}

TEST_CASE("each version of an operator has its first release") {
  CHECK(first_release(OpCode::CONV_2D, 1) == Release{1, 5});
  CHECK(first_release(OpCode::CONV_2D, 3) == Release{1, 14});
  CHECK(first_release(OpCode::SQRT, 2) == Release{2, 21});
  CHECK(first_release(OpCode::FULLY_CONNECTED, 14) == Release{2, 21});
  CHECK(first_release(OpCode::BROADCAST_TO, 2) == Release{2, 5});
}

TEST_CASE("a version that was withdrawn or never made has no release") {
  CHECK_FALSE(first_release(OpCode::BROADCAST_TO, 1));
  CHECK_FALSE(first_release(OpCode::RESHAPE, 2));
  CHECK_FALSE(first_release(OpCode::ADD, 0));
  CHECK_FALSE(first_release(OpCode::ADD, 1000));
  CHECK_FALSE(first_release(OpCode::CUSTOM, 1));
}

}  // namespace tqlint
