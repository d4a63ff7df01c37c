"""Read and write files safely: size limits, text decoding, fingerprints and atomic replacement."""
