"""Empty on purpose: options, markers and fixtures belong to the plugin, which ships."""
