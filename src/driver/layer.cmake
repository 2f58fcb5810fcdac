tqlint_layer(driver USES options tune)
