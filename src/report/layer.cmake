tqlint_layer(report USES lint LINKS nlohmann_json::nlohmann_json)
