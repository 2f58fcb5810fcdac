tqlint_layer(search USES measure)
