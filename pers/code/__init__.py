"""Programs as data: syntax trees, grams, encoders and the vector store."""
