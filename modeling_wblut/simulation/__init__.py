"""The camera simulator, and the other ways of making many pictures from one. None needs PyTorch."""
