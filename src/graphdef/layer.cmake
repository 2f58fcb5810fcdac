tqlint_layer(graphdef USES model)
