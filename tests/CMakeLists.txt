find_package(doctest REQUIRED)

add_library(tqlint_test_main OBJECT main.cc)
target_link_libraries(tqlint_test_main PUBLIC doctest::doctest)
target_compile_definitions(tqlint_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# One program per layer, from tests/LAYER/*.cc, so that a layer is tested with only what lies above it.
get_property(layers GLOBAL PROPERTY TQLINT_LAYERS)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${layer}_test PRIVATE tqlint_${layer} tqlint_test_main tqlint_flags)
  target_compile_options(${layer}_test PRIVATE -O0)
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
