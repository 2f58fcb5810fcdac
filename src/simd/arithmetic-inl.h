// One struct for each Arithmetic: how its operands are loaded, multiplied and summed.

#if defined(TQLINT_SIMD_ARITHMETIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_ARITHMETIC_INL_H
#undef TQLINT_SIMD_ARITHMETIC_INL_H
#else
#define TQLINT_SIMD_ARITHMETIC_INL_H
#endif

#include <cstring>

#include "simd/kernels.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

struct FloatArithmetic {
  static constexpr Arithmetic kind = Arithmetic::floats;
  static constexpr size_t group = 1;
  using Tag = FloatTag;
  using Input = float;
  using Sum = float;

  static HWY_INLINE Floats broadcast(const float* input) { return hn::Set(Tag(), *input); }
  static HWY_INLINE Floats weights(const std::byte* packed) {
    return hn::LoadU(Tag(), reinterpret_cast<const float*>(packed));
  }
  static HWY_INLINE Floats accumulate(Floats inputs, Floats weights, Floats sums) {
    return hn::MulAdd(inputs, weights, sums);
  }
  static HWY_INLINE Floats with_bias(Floats sums, const float* bias) {
    return hn::Add(sums, hn::LoadU(Tag(), bias));
  }
};

struct WholeFloatArithmetic : FloatArithmetic {
  static constexpr Arithmetic kind = Arithmetic::whole_floats;
  using Sum = int32_t;

  static HWY_INLINE Ints with_bias(Floats sums, const int32_t* bias) {
    return hn::Add(truncated(sums), hn::LoadU(IntTag(), bias));
  }
};

struct DoubleArithmetic {
  static constexpr Arithmetic kind = Arithmetic::doubles;
  static constexpr size_t group = 1;
  using Tag = DoubleTag;
  using Input = double;
  using Sum = double;

  static HWY_INLINE Doubles broadcast(const double* input) { return hn::Set(Tag(), *input); }
  static HWY_INLINE Doubles weights(const std::byte* packed) {
    return load_widened(Tag(), reinterpret_cast<const float*>(packed));
  }
  static HWY_INLINE Doubles accumulate(Doubles inputs, Doubles weights, Doubles sums) {
    return hn::MulAdd(inputs, weights, sums);
  }
  static HWY_INLINE Doubles with_bias(Doubles sums, const double* bias) {
    return hn::Add(sums, hn::LoadU(Tag(), bias));
  }
};

/// What words and bytes share: each 32-bit lane holds a group of neighbouring elements.
template <class T>
struct GroupedArithmetic {
  static constexpr size_t group = step_bytes / sizeof(T);
  using Tag = IntTag;
  using Input = T;
  using Sum = int32_t;

  static HWY_INLINE Ints broadcast(const T* input) {
    int32_t elements = 0;
    std::memcpy(&elements, input, sizeof(elements));
    return hn::Set(Tag(), elements);
  }
  static HWY_INLINE Ints weights(const std::byte* packed) {
    return hn::LoadU(Tag(), reinterpret_cast<const int32_t*>(packed));
  }
  static HWY_INLINE Ints with_bias(Ints sums, const int32_t* bias) {
    return hn::Add(sums, hn::LoadU(Tag(), bias));
  }
};

struct WordArithmetic : GroupedArithmetic<int16_t> {
  static constexpr Arithmetic kind = Arithmetic::words;

  static HWY_INLINE Ints accumulate(Ints inputs, Ints weights, Ints sums) {
#if HWY_TARGET == HWY_SCALAR
    const int32_t first = static_cast<int16_t>(inputs.raw) * static_cast<int16_t>(weights.raw);
    return hn::Add(sums, hn::Set(Tag(), first + (inputs.raw >> 16) * (weights.raw >> 16)));
#elif HWY_TARGET == HWY_AVX2
    // Left to itself, GCC adds into another register and moves the sum back.
    auto raw = sums.raw;
    asm volatile("vpaddd %1, %0, %0" : "+x"(raw) : "x"(_mm256_madd_epi16(inputs.raw, weights.raw)));
    return Ints{raw};
#else
    const hn::RepartitionToNarrow<Tag> words;
    Ints second = hn::Zero(Tag());
    const Ints first = hn::ReorderWidenMulAccumulate(Tag(), hn::BitCast(words, inputs),
                                                     hn::BitCast(words, weights), hn::Zero(Tag()), second);
    Ints result = hn::Add(sums, hn::RearrangeToOddPlusEven(first, second));
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
    // Without this, GCC does all of a tile's multiplications first, and runs out of registers.
    asm volatile("" : "+v"(result.raw));
#endif
    return result;
#endif
  }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

/// Needs VNNI, which Highway 1.0 has no operation for. As assembly, it needs no compiler target of its own,
/// and GCC keeps the sums in their registers, which it does not do with the intrinsic.
struct ByteArithmetic : GroupedArithmetic<uint8_t> {
  static constexpr Arithmetic kind = Arithmetic::bytes;

  static HWY_INLINE Ints accumulate(Ints inputs, Ints weights, Ints sums) {
    auto raw = sums.raw;
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(inputs.raw), "x"(weights.raw));
#endif
    return Ints{raw};
  }
};

#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64

/// Needs Arm's dot-product extension.
struct ByteArithmetic : GroupedArithmetic<int8_t> {
  static constexpr Arithmetic kind = Arithmetic::bytes;

  static HWY_INLINE Ints accumulate(Ints inputs, Ints weights, Ints sums) {
    auto raw = sums.raw;
#ifndef __ARM_FEATURE_DOTPROD
    asm volatile(".arch armv8.2-a+dotprod");  // Lets the assembler take it, and changes no compiled code.
#endif
    asm volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(raw) : "w"(inputs.raw), "w"(weights.raw));
    return Ints{raw};
  }
};

#endif

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
