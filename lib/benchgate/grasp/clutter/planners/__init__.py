"""The planners: two built-in ones, and a user's own."""
