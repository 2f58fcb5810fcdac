cmake_minimum_required(VERSION 3.22)
project(tqlint VERSION 0.2.0 LANGUAGES CXX)

option(TQLINT_TESTS "Build the tests" OFF)
option(TQLINT_PYTHON "Build the Python package" OFF)
option(TQLINT_BUNDLE "Put the program, and links to Graphviz and the codecs, in the Python package for auditwheel to follow" OFF)
option(TQLINT_UNITY "Compile the sources of each folder as one unit" ON)
option(TQLINT_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, every checkout on a machine shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Contraction is off so that the compiler's choice to fuse a multiply and an add cannot change a result.
add_library(tqlint_flags INTERFACE)
target_compile_options(tqlint_flags INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
  $<$<BOOL:${TQLINT_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees an overlapping copy in plain uses of std::string.
  target_compile_options(tqlint_flags INTERFACE -Wno-restrict)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Clang 19 objects to what libstdc++ 12 does inside std::stable_sort.
  target_compile_options(tqlint_flags INTERFACE -Wno-deprecated-declarations)
endif()

include(cmake/Libraries.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Layers.cmake)
include(cmake/Schema.cmake)

tqlint_layer(base LINKS PkgConfig::utf8proc ${CMAKE_DL_LIBS})
target_link_libraries(tqlint_base PUBLIC fmt::fmt Threads::Threads)
set_source_files_properties(src/base/version.cc PROPERTIES COMPILE_DEFINITIONS TQLINT_VERSION="${PROJECT_VERSION}")
tqlint_layer(model USES base)
target_link_libraries(tqlint_model PUBLIC tqlint_schema)
tqlint_layer(target USES model)
tqlint_layer(simd USES target LINKS hwy::hwy)
# Highway includes a source again for each instruction set.
set_source_files_properties(src/simd/kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tqlint_layer(ops USES simd JOINS control detection recurrent reduce signal support window)
target_include_directories(tqlint_ops SYSTEM PRIVATE ${KISSFFT_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_include_directories(tqlint_ops SYSTEM PRIVATE ${GEMMLOWP_INCLUDE_DIR})
tqlint_layer(runtime USES ops)
tqlint_layer(dataset USES model LINKS ZLIB::ZLIB JPEG::JPEG Iconv::Iconv PkgConfig::utf8proc)
target_include_directories(tqlint_dataset SYSTEM PRIVATE ${codecs_INCLUDE_DIRS})
target_compile_options(tqlint_dataset PRIVATE -ftree-vectorize)
target_compile_definitions(tqlint_dataset PRIVATE ZLIB_CONST)
tqlint_layer(rewrite USES runtime dataset JOINS accelerator specialize)
tqlint_layer(quantize USES rewrite LINKS nlohmann_json::nlohmann_json ZLIB::ZLIB)
tqlint_layer(measure USES quantize)
foreach(folder src/extract src/normalization src/board src/graphdef src/optimize src/lint rules src/report
    src/diagram src/options src/driver src/cli)
  include(${folder}/layer.cmake)
endforeach()

# GCC vectorizes few loops at -O2, and no choice between floats while it must keep their exceptions.
set(vectorize -ftree-vectorize -fno-trapping-math)
target_compile_options(tqlint_ops PRIVATE ${vectorize})
target_compile_options(tqlint_optimize PRIVATE ${vectorize})
set_source_files_properties(src/simd/product.cc src/simd/winograd.cc src/measure/profile.cc
  PROPERTIES COMPILE_OPTIONS "${vectorize}")

# A job spends little time in these, and -O1 compiles them about a third faster.
foreach(layer target rewrite extract normalization board graphdef lint rules report diagram options driver cli)
  target_compile_options(tqlint_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(tqlint src/cli/main.cc)
target_link_libraries(tqlint PRIVATE tqlint_cli tqlint_flags)

include(cmake/Package.cmake)

if(TQLINT_PYTHON)
  include(src/python/layer.cmake)
endif()

if(TQLINT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
