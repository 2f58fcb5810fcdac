find_package(tomlplusplus REQUIRED)
tqlint_layer(job USES tune rules diagram LINKS nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus ZLIB::ZLIB)
