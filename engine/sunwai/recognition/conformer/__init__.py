"""The FastConformer encoder, such as Parakeet, which reads a piece of speech whole."""
