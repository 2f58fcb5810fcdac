tqlint_layer(diagram USES report)
