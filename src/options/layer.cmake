tqlint_layer(options USES rules diagram LINKS tomlplusplus::tomlplusplus JOINS rows)
