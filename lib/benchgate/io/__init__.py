"""Reading and writing files, with limits and with errors that name the file."""
