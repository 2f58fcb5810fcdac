#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace tqlint {

/// The type to compute in so that integers wrap round, as they do in the runtimes, with defined behaviour.
template <class T>
using Wrapping =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>, T>;

// Operations on two elements. `identity` is where a reduction with one of them starts.

struct Plus {
  template <class T>
  static constexpr T identity = 0;

  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

struct Minus {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  }
};

struct Times {
  template <class T>
  static constexpr T identity = 1;

  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
};

struct Larger {
  template <class T>
  static constexpr T identity = std::numeric_limits<T>::lowest();

  template <class T>
  T operator()(T a, T b) const {
    return b > a ? b : a;
  }
};

struct Smaller {
  template <class T>
  static constexpr T identity = std::numeric_limits<T>::max();

  template <class T>
  T operator()(T a, T b) const {
    return b < a ? b : a;
  }
};

}  // namespace tqlint
