tqlint_layer(normalization USES extract measure)
