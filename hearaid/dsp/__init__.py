"""Signal processing that every layer shares: STFT, covariances, resampling and vector kernels."""
