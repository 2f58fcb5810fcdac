tqlint_layer(extract USES rewrite)
