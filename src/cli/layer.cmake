tqlint_layer(cli USES job LINKS CLI11::CLI11)
