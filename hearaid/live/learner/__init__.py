"""What runs beside the audio path and hands it filters: array checks and the block methods."""
