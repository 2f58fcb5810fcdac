#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tqlint {

/// Pasted text in a form that colours, line breaks, quoting, case and numbers make no difference to.
struct PastedText {
  std::string squeezed;
  bool is_on_topic = false;  ///< It mentions TensorFlow, a tensor, an operator or the like.
};

PastedText read_pasted(std::string_view text);

/// Where pasted text holds a message.
struct MessageMatch {
  size_t begin = 0;  ///< In the squeezed text.
  size_t end = 0;
  size_t score = 0;              ///< The characters that agree.
  bool has_other_names = false;  ///< Such as SQUARE where the message has DIV.
};

/// Finds a message, one of its sentences, or a fragment of it that is all the text.
std::optional<MessageMatch> find_message(const PastedText& text, std::string_view message);

}  // namespace tqlint
