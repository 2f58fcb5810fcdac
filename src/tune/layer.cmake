tqlint_layer(tune USES measure rewrite)
target_compile_options(tqlint_tune PRIVATE -ftree-vectorize -fno-trapping-math)
set_source_files_properties(src/rewrite/channel_statistics.cc src/rewrite/equalize.cc
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math")
