# The Python package: its module is main.cc, and the rest is in tqlint/.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3 CONFIG REQUIRED)

# A module for the stable ABI leaves what differs between releases of Python to the package nanobind-backend.
if(SKBUILD_SABI_VERSION)
  set(backend BACKEND_MODULE nanobind_backend)
endif()

tqlint_layer(python USES cli)
target_compile_options(tqlint_python PRIVATE $<$<CONFIG:Release>:-O1>)
nanobind_add_module(tqlint_native NB_SUPPRESS_WARNINGS ${backend} src/python/main.cc)
target_link_libraries(tqlint_native PRIVATE tqlint_python tqlint_flags)
if(TARGET nanobind-static)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ${TQLINT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endif()
# Debian's static FlatBuffers cannot go into a module. The shared one, linked ahead of it, takes its place.
if(TARGET flatbuffers::flatbuffers_shared AND NOT APPLE)
  target_link_libraries(tqlint_native PRIVATE
    -Wl,--push-state,--no-as-needed flatbuffers::flatbuffers_shared -Wl,--pop-state)
endif()
install(TARGETS tqlint_native LIBRARY DESTINATION tqlint COMPONENT python EXCLUDE_FROM_ALL)

# An empty library that needs Graphviz and the two plugins that make an SVG. The module loads it if the system
# has no Graphviz.
if(TQLINT_BUNDLE)
  pkg_get_variable(graphviz_folder libgvc libdir)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/empty.cc CONTENT "")
  add_library(tqlint_graphviz MODULE ${PROJECT_BINARY_DIR}/embedded/empty.cc)
  target_link_libraries(tqlint_graphviz PRIVATE -Wl,--no-as-needed ${graphviz_LINK_LIBRARIES}
    ${graphviz_folder}/graphviz/libgvplugin_core.so ${graphviz_folder}/graphviz/libgvplugin_dot_layout.so)
  set_target_properties(tqlint_graphviz PROPERTIES INSTALL_RPATH ${graphviz_folder}/graphviz)

  # The same for the libraries that decode data.
  add_library(tqlint_codecs MODULE ${PROJECT_BINARY_DIR}/embedded/empty.cc)
  target_link_libraries(tqlint_codecs PRIVATE -Wl,--no-as-needed ${codecs_LINK_LIBRARIES})
  add_dependencies(tqlint_native tqlint_graphviz tqlint_codecs)
  install(TARGETS tqlint_graphviz tqlint_codecs LIBRARY DESTINATION tqlint COMPONENT python EXCLUDE_FROM_ALL)

  # The program goes through auditwheel with them, and tools/package.py then takes it out of the wheel.
  add_dependencies(tqlint_native tqlint)
  install(TARGETS tqlint RUNTIME DESTINATION tqlint COMPONENT python EXCLUDE_FROM_ALL)
endif()

# With these links, the package can be imported from the build folder's python/ as well.
set(package ${PROJECT_BINARY_DIR}/python/tqlint)
set_target_properties(tqlint_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB package_sources CONFIGURE_DEPENDS src/python/tqlint/*.py)
foreach(source IN LISTS package_sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
