set(TQLINT_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize: address,undefined or thread")
option(TQLINT_FUZZ "Build the fuzzer, which needs Clang" OFF)

if(TQLINT_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${TQLINT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TQLINT_SANITIZE})
  # An index past a span's end often lands in the same arena or file, where no sanitizer would see it.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

if(TQLINT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  set_source_files_properties(src/ops/control/calls.cc PROPERTIES COMPILE_DEFINITIONS TQLINT_FUZZING)
endif()
