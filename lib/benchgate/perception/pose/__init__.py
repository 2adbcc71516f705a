"""The pose track: 6D object poses against true ones, as BOP scores them."""
