# The target tqlint_schema: "schema/NAME_generated.h" for each schema/NAME.fbs.

find_package(FlatBuffers CONFIG REQUIRED NAMES FlatBuffers Flatbuffers flatbuffers)
find_program(FLATC flatc REQUIRED)

set(schema_root ${PROJECT_BINARY_DIR}/generated)
file(GLOB schema_sources ${PROJECT_SOURCE_DIR}/schema/*.fbs)

# tqlint_flatc(HEADER SCHEMA flags...)
function(tqlint_flatc header schema)
  set(output ${schema_root}/schema/${header})
  add_custom_command(OUTPUT ${output}
    COMMAND ${FLATC} --cpp --cpp-std c++17 --scoped-enums --no-warnings ${ARGN} -o ${schema_root}/schema ${schema}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/schema
    DEPENDS ${schema_sources}
    COMMENT "Generating ${header}"
    VERBATIM)
  set(schema_headers ${schema_headers} ${output} PARENT_SCOPE)
endfunction()

tqlint_flatc(codes_generated.h codes.fbs)
tqlint_flatc(options_generated.h options.fbs --gen-object-api)
# LiteRT's StableHLO kernels take an empty vector or string, but not a missing one.
tqlint_flatc(more_options_generated.h more_options.fbs --gen-object-api --force-empty)
tqlint_flatc(container_generated.h container.fbs)
# The schema as data, for the one file that looks for fields newer than it.
tqlint_flatc(container_bfbs_generated.h container.fbs --bfbs-gen-embed)

add_library(tqlint_schema INTERFACE ${schema_headers})
target_include_directories(tqlint_schema SYSTEM INTERFACE ${schema_root})
target_link_libraries(tqlint_schema INTERFACE flatbuffers::flatbuffers)
