# tqlint_layer(NAME [FOLDER dir] [USES layers...] [LINKS libraries...] [JOINS subfolders...])
#
# Makes the library tqlint_NAME from every source under its folder (src/NAME by default). A layer's
# include path holds a link to its own folder and to those of the layers it uses, and nothing else,
# so an include that points the wrong way does not compile.
#
# The sources of each folder are compiled as one unit. Parsing headers and instantiating their templates
# is most of the work, and is then done once for the folder. JOINS names those that are too small to be
# worth a unit, and are compiled with the layer's own sources.
function(tqlint_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "FOLDER" "USES;LINKS;JOINS")
  if(NOT layer_FOLDER)
    set(layer_FOLDER src/${name})
  endif()
  set(folder ${PROJECT_SOURCE_DIR}/${layer_FOLDER})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(TRANSFORM layer_USES PREPEND tqlint_)
  add_library(tqlint_${name} STATIC ${sources})
  target_include_directories(tqlint_${name} PUBLIC ${view})
  target_link_libraries(tqlint_${name} PUBLIC ${layer_USES} PRIVATE tqlint_flags ${layer_LINKS})
  set_target_properties(tqlint_${name} PROPERTIES UNITY_BUILD ${TQLINT_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    get_filename_component(parent ${source} DIRECTORY)
    get_filename_component(group ${parent} NAME)
    if(group IN_LIST layer_JOINS)
      set(group ${name})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY TQLINT_LAYERS ${name})
endfunction()
