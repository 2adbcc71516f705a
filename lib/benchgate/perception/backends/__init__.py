"""What produces detections, depth maps and positions. `registry` lists them all."""
