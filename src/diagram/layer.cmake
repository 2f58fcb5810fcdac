pkg_check_modules(graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
tqlint_layer(diagram USES report LINKS PkgConfig::graphviz)
