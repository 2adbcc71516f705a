"""The `benchgate` command."""
