tqlint_layer(cli USES driver LINKS CLI11::CLI11)
