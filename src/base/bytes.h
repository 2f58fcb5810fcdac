#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tqlint {

/// Immutable bytes that keep their storage alive, be it a mapped file or a vector. Copies share them.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const void> owner, std::span<const std::byte> view)
      : owner_(std::move(owner)), view_(view) {}

  template <class T>
  static Bytes of(std::vector<T> elements) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
    return {owner, std::as_bytes(std::span(*owner))};
  }
  static Bytes of(std::string_view text) { return of(std::vector<char>(text.begin(), text.end())); }

  const std::byte* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  std::span<const std::byte> view() const { return view_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }

  /// The range must lie within these bytes.
  Bytes slice(size_t offset, size_t count) const { return {owner_, view_.subspan(offset, count)}; }

  /// The bytes must be aligned for `T`.
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size() / sizeof(T)};
  }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> view_;
};

}  // namespace tqlint
