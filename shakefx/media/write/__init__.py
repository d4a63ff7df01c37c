"""Write an output: encode its frames, pass the other streams through, mux, and verify the result."""
