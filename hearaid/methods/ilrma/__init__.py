"""Une et al.: three kinds of ILRMA, RCSCME and the multichannel Wiener filter."""
