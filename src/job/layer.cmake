tqlint_layer(job USES rules diagram LINKS nlohmann_json::nlohmann_json)
