"""Training the learned detector. Only this package needs PyTorch."""
