"""The shapes that collide: convex pieces, objects, grippers, and pictures of them."""
