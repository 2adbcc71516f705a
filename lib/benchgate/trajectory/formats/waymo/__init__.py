"""The Waymo Open Motion Dataset: its shards, a submission to its challenges, and MTR's results."""
