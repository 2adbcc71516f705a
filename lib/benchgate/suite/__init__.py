"""Reading the suite file and expanding it into cases."""
