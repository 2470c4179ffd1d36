"""Network files, and how onnxruntime runs them."""
