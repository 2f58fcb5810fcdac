// libFuzzer's entry points. TQLINT_FUZZ names the target, and files are written in the working directory.
// tools/fuzz.py sees to both.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "base/error.h"
#include "base/memory.h"
#include "fuzz/mutate.h"
#include "fuzz/targets.h"
#include "model/read.h"
#include "model/write.h"

namespace tqlint::fuzz {
namespace {

std::string_view target_name() {
  const char* name = std::getenv("TQLINT_FUZZ");
  return name == nullptr ? "model" : name;
}

/// A copy, so that it is aligned as a file is, and a read past its end is caught.
Bytes file_in(std::span<const uint8_t> input) {
  return Bytes::of(std::vector(input.begin() + choice_bytes, input.end()));
}

/// Returns the new size, or 0 if the input is no model or the result does not fit.
size_t mutate_model(std::span<uint8_t> room, size_t size, std::mt19937& random) {
  try {
    Model model = read_model(file_in(room.first(size)), "model.tflite");
    mutate(model, random);
    const Bytes file = write_model(model);
    if (choice_bytes + file.size() > room.size()) {
      return 0;
    }
    std::ranges::copy(file.as<uint8_t>(), room.begin() + choice_bytes);
    return choice_bytes + file.size();
  } catch (const Error&) {
    return 0;
  }
}

/// A small machine: tqlint's own limits allow tensors that would fill a fuzzer's memory and time.
void* allocate(size_t size, size_t alignment) {
  constexpr size_t most_bytes = size_t{32} << 20U;
  void* memory = nullptr;
  if (size > most_bytes || posix_memalign(&memory, alignment, size) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace
}  // namespace tqlint::fuzz

// NOLINTBEGIN(*-no-malloc,*-identifier-naming,*-inconsistent-declaration-parameter-name)
void* operator new(size_t size) {
  return tqlint::fuzz::allocate(size, alignof(std::max_align_t));
}
void* operator new(size_t size, std::align_val_t alignment) {
  return tqlint::fuzz::allocate(size, static_cast<size_t>(alignment));
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  using namespace tqlint::fuzz;
  std::mt19937 random(seed);
  if (size <= choice_bytes) {
    return LLVMFuzzerMutate(data, size, room);
  }
  if (random() % 4 == 0) {
    std::generate_n(data, choice_bytes, std::ref(random));
  }
  const size_t changed =
      target_name() == "model" && random() % 2 == 0 ? mutate_model({data, room}, size, random) : 0;
  return changed != 0 ? changed : LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tqlint::fuzz;
  static const Target target = find_target(target_name());
  try {
    if (size >= choice_bytes) {
      target(data[0] | (data[1] << 8U), file_in({data, size}));
    }
  } catch (const tqlint::Error&) {          // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  } catch (const std::bad_alloc&) {         // NOLINT(bugprone-empty-catch): so is running out of memory.
  } catch (const tqlint::ResourceError&) {  // NOLINT(bugprone-empty-catch): or foreseeing that.
  }
  return 0;
}
// NOLINTEND(*-no-malloc,*-identifier-naming,*-inconsistent-declaration-parameter-name)
