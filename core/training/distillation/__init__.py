"""Training our own detector and embedder from scratch, with YuNet and SFace as teachers.

Only `kedface distil` imports this package, and only this package needs PyTorch.
"""
