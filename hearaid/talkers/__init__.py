"""Who talks from where, and what the noise is: once, for files and live sound, and for every method."""
