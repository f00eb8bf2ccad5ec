"""What the commands do, callable from Python without Hydra."""
