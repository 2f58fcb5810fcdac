find_package(doctest REQUIRED)

# The library does the work, and this compiles fastest.
if(NOT TQLINT_SANITIZE)
  add_compile_options(-O0)
endif()
set(CMAKE_UNITY_BUILD ${TQLINT_UNITY})

add_library(tqlint_test_main OBJECT main.cc)
target_link_libraries(tqlint_test_main PUBLIC doctest::doctest)
target_compile_definitions(tqlint_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  # There doctest would name its tests by their lines, which repeat among the files of one unit.
  target_compile_definitions(tqlint_test_main PUBLIC DOCTEST_COUNTER=__COUNTER__)
  target_compile_options(tqlint_test_main PUBLIC -Wno-c2y-extensions)
endif()

# One program per layer, from tests/LAYER/*.cc, so that a layer is tested with only what lies above it.
add_custom_target(unit_tests)
get_property(layers GLOBAL PROPERTY TQLINT_LAYERS)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${layer}_test PRIVATE tqlint_${layer} tqlint_flags tqlint_test_main)
  add_dependencies(unit_tests ${layer}_test)
  add_test(NAME ${layer} COMMAND ${layer}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Small programs through which the Python tests reach the library, each with the layer that it needs.
function(test_tool name layer)
  add_executable(${name} tools/${name}.cc)
  target_link_libraries(${name} PRIVATE tqlint_${layer} tqlint_flags)
endfunction()
test_tool(operators_page ops)
test_tool(rewrite_model model)
test_tool(trace_model runtime)
test_tool(repair_model rewrite)
test_tool(fit_model target)
test_tool(time_model runtime)

# Every build has the fuzzer's code, so that ./dev lint keeps it in step. Only Clang can link it.
add_library(tqlint_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/main.cc fuzz/mutate.cc fuzz/targets.cc)
target_include_directories(tqlint_fuzz PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(tqlint_fuzz PRIVATE TQLINT_FIXTURES="${PROJECT_SOURCE_DIR}/fixtures")
target_link_libraries(tqlint_fuzz PUBLIC tqlint_driver PRIVATE tqlint_flags)
if(TQLINT_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE tqlint_fuzz -fsanitize=fuzzer)

  # Inputs that once failed run with the unit tests. Given files, libFuzzer runs each once.
  add_dependencies(unit_tests fuzz)
  file(GLOB targets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/faults CONFIGURE_DEPENDS fuzz/faults/*)
  foreach(target IN LISTS targets)
    file(GLOB faults CONFIGURE_DEPENDS fuzz/faults/${target}/*)
    add_test(NAME ${target}_faults COMMAND fuzz ${faults})
    set_tests_properties(${target}_faults PROPERTIES ENVIRONMENT TQLINT_FUZZ=${target})
  endforeach()
endif()
