#include "cli/console.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <system_error>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

namespace tqlint {
namespace {

constexpr size_t narrowest_terminal = 60;
constexpr size_t widest_terminal = 140;
constexpr size_t bar_width = 30;
constexpr std::chrono::milliseconds redraw_interval{100};

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_interactive(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb";
}

void write_to_error(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

Terminal terminal_of(std::FILE* stream) {
  Terminal terminal{.has_colour = is_interactive(stream) && environment("NO_COLOR").empty()};
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.width = std::clamp<size_t>(size.ws_col, narrowest_terminal, widest_terminal);
  }
  return terminal;
}

Progress progress_bar() {
  if (!is_interactive(stderr)) {
    return nullptr;
  }
  using Clock = std::chrono::steady_clock;
  return [drawn = Clock::now()](std::string_view stage, size_t done, size_t total) mutable {
    if (done == total) {
      clear_progress();
    } else if (Clock::now() - drawn >= redraw_interval) {
      drawn = Clock::now();
      const std::string filled(bar_width * done / total, '=');
      write_to_error(fmt::format("\r{} [{:{}}] {}/{}", stage, filled, bar_width, done, total));
    }
  };
}

void clear_progress() {
  if (is_interactive(stderr)) {
    write_to_error("\r\x1b[K");
  }
}

void print(std::string_view text, std::FILE* stream) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
    fail("standard {}: {}", stream == stdout ? "output" : "error", std::generic_category().message(errno));
  }
}

void print_error(std::string_view message) {
  write_to_error(fmt::format("{} {}\n", paint(terminal_of(stderr), Ink::red, "tqlint: error:"),
                             safe_for_logs(printable(message))));
}

}  // namespace tqlint
