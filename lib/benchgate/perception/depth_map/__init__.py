"""The depth_map track: whole maps against true ones, with no object, as on NYU and KITTI."""
