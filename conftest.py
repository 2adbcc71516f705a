"""Settings of this checkout. Options, markers and fixtures belong to the plugin, which ships."""

pytest_plugins = ["pytester"]
