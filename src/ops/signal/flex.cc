// Operators of full TensorFlow that a spectrum or a GELU brings into a file. They have no integer form, but a
// repair has to run them to tell what they compute, and to prove what it puts in their place.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include <kissfft/kissfft.hh>

#include "ops/definition.h"
#include "ops/math/elementwise.h"
#include "ops/support/operands.h"

namespace tqlint::flex_ops {
namespace {

using Complex = std::complex<float>;
using enum TensorType;

void require_types(const Node& node, size_t inputs, TensorType input, TensorType output) {
  for (size_t position = 0; position < inputs; ++position) {
    require_types(node, node.input(position).type == input && node.output().type == output);
  }
}

template <bool IsComplement>
Kernel prepare_erf(const Node& node) {
  require_types(node, 1, FLOAT32, FLOAT32);
  return unary_kernel<float>([](float x) { return IsComplement ? std::erfc(x) : std::erf(x); });
}

Kernel prepare_complex(const Node& node) {
  require_types(node, 2, FLOAT32, COMPLEX64);
  return binary_kernel<float, Complex>(node, [](float real, float imag) { return Complex(real, imag); });
}

Kernel prepare_conjugate(const Node& node) {
  require_types(node, 1, COMPLEX64, COMPLEX64);
  return unary_kernel<Complex>([](Complex z) { return std::conj(z); });
}

template <class Operation>
Kernel prepare_arithmetic(const Node& node) {
  require_types(node, 2, COMPLEX64, COMPLEX64);
  return binary_kernel<Complex>(node, Operation());
}

std::vector<Shape> real_signal_shapes(const Node& node) {
  Shape shape = node.input(0).shape;
  require(!shape.empty(), "the input is a scalar");
  shape.back() = single_int(node.input(1), "length");
  return {shape};
}

/// Along the last axis. The spectrum of a real signal is given by its first half.
template <class Out, bool IsInverse>
Kernel prepare_transform(const Node& node) {
  constexpr bool is_real = std::is_same_v<Out, float>;
  require_types(node, 1, COMPLEX64, is_real ? FLOAT32 : COMPLEX64);
  require(node.input(0).rank() > 0 && node.input(0).count() > 0 && node.output().count() > 0,
          "it has no row");
  const size_t given = node.input(0).shape.back();
  const size_t length = node.output().shape.back();
  return [=](const Call& call) {
    const kissfft<double> plan(length, IsInverse);
    const auto from = call.scratch<std::complex<double>>(length);
    const auto to = call.scratch<std::complex<double>>(length);
    for (size_t row = 0; row * length < call.outputs[0]->count(); ++row) {
      for (size_t i = 0; i < length; ++i) {
        const size_t bin = is_real ? std::min(i, length - i) : i;
        const Complex value = bin < given ? call.in<Complex>(0)[(row * given) + bin] : Complex();
        to[i] = from[i] = bin == i ? value : std::conj(value);
      }
      if (length > 1) {
        plan.transform(from.data(), to.data());
      }
      for (size_t i = 0; i < length; ++i) {
        const Complex value(to[i] / (IsInverse ? static_cast<double>(length) : 1.0));
        if constexpr (is_real) {
          call.out<Out>()[(row * length) + i] = value.real();
        } else {
          call.out<Out>()[(row * length) + i] = value;
        }
      }
    }
  };
}

/// Along the last axis, and then along the one before.
template <bool IsInverse>
Kernel prepare_planar_transform(const Node& node) {
  const Kernel along_rows = prepare_transform<Complex, IsInverse>(node);
  require(node.input(0).rank() > 1, "it has no column");
  const size_t height = node.input(0).shape.end()[-2];
  const size_t width = node.input(0).shape.back();
  return [=](const Call& call) {
    along_rows(call);
    const kissfft<float> plan(height, IsInverse);
    std::vector<Complex> column(height);
    for (size_t index = 0; height > 1 && index * height < call.outputs[0]->count(); ++index) {
      Complex* top = &call.out<Complex>()[(index / width * width * height) + (index % width)];
      plan.transform(top, column.data(), 0, 1, width);
      for (size_t i = 0; i < height; ++i) {
        top[i * width] = column[i] / (IsInverse ? static_cast<float>(height) : 1.0F);
      }
    }
  };
}

/// As `fftshift` does to a spectrum.
Kernel prepare_roll(const Node& node) {
  require_types(node, 1, COMPLEX64, COMPLEX64);
  const std::vector<int> shifts = node.input(1).ints();
  const std::vector<int> axes = node.input(2).ints();
  const Shape shape = node.input(0).shape;
  require(shifts.size() == axes.size(), "it has {} shifts for {} axes", shifts.size(), axes.size());
  std::vector<std::pair<ptrdiff_t, ptrdiff_t>> turns;  // A block's length, and the element that comes first.
  for (size_t i = 0; i < axes.size() && node.input(0).count() > 0; ++i) {
    const int axis = axes[i] < 0 ? axes[i] + node.input(0).rank() : axes[i];
    require(axis >= 0 && axis < node.input(0).rank(), "it has no axis {}", axes[i]);
    const int64_t size = shape[axis];
    const auto run = static_cast<int64_t>(element_count(std::span(shape).subspan(axis + 1)));
    turns.emplace_back(size * run, (size - (shifts[i] % size)) % size * run);
  }
  return [turns](const Call& call) {
    const std::span<Complex> values = call.out<Complex>();
    std::ranges::copy(call.in<Complex>(0), values.begin());
    for (const auto& [length, first] : turns) {
      for (auto block = values.begin(); block != values.end(); block += length) {
        std::rotate(block, block + first, block + length);
      }
    }
  };
}

OpDefinition flex(std::string_view name, ShapeRule shapes, Prepare prepare,
                  Category category = Category::other) {
  return {.code = OpCode::CUSTOM,
          .custom_code = name,
          .category = category,
          .shapes = shapes,
          .prepare = prepare};
}

}  // namespace

std::vector<OpDefinition> definitions() {
  OpDefinition to_signal = flex("FlexIRFFT", real_signal_shapes, prepare_transform<float, true>);
  to_signal.shape_inputs = {1};
  OpDefinition roll = flex("FlexRoll", same_shape, prepare_roll);
  roll.shape_inputs = {1, 2};
  return {
      flex("FlexErf", same_shape, prepare_erf<false>, Category::elementwise),
      flex("Erf", same_shape, prepare_erf<false>, Category::elementwise),
      flex("Erfc", same_shape, prepare_erf<true>, Category::elementwise),
      flex("FlexComplex", broadcast_inputs, prepare_complex),
      flex("FlexConj", same_shape, prepare_conjugate),
      flex("FlexRealDiv", broadcast_inputs, prepare_arithmetic<std::divides<>>),
      flex("FlexAddV2", broadcast_inputs, prepare_arithmetic<std::plus<>>),
      flex("FlexSub", broadcast_inputs, prepare_arithmetic<std::minus<>>),
      flex("FlexFFT", same_shape, prepare_transform<Complex, false>),
      flex("FlexIFFT", same_shape, prepare_transform<Complex, true>),
      flex("FlexFFT2D", same_shape, prepare_planar_transform<false>),
      flex("FlexIFFT2D", same_shape, prepare_planar_transform<true>),
      to_signal,
      roll,
  };
}

}  // namespace tqlint::flex_ops
